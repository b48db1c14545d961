"""Text that is shown and never obeyed, and that hides nothing from whoever reads it."""

import re

_CONTROL = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"
# These two are Unicode's default-ignorable characters, which are drawn as nothing at all.
_HIDDEN = (
    r"\u115f\u1160\u17b4\u17b5\u200b\u2060-\u2065\u206a-\u206f\u3164\ufeff\uffa0\ufff0-\ufff8"
    r"\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
_NEEDED_IN_PROSE = r"\xad\u034f\u061c\u180b-\u180f\u200c-\u200f\ufe00-\ufe0f"

_IN_PROSE = re.compile(f"[{_CONTROL}{_HIDDEN}]")
_IN_ARGUMENTS = re.compile(f"[{_HIDDEN}{_NEEDED_IN_PROSE}\u202a-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """The text with control characters spelt out, and the invisible ones that prose never needs."""
    return _IN_PROSE.sub(_escaped, text.replace("\r\n", "\n"))


def spelt_out(text: str) -> str:
    """The text with every invisible character spelt out, for a call that a person must judge."""
    return _IN_ARGUMENTS.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
