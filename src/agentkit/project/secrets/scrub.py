"""Replacing secrets with their masks, in each form that they commonly take."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus

from agentkit.spec.config import mask

# A fragment shorter than this would turn up in ordinary text by chance.
_MIN_FRAGMENT = 8
_MIN_LINE = 12


class _Needles:
    """The texts to look for, given the secrets as they were at one moment."""

    def __init__(self, secrets: dict[str, str], folders: Iterable[str]) -> None:
        self.secrets = secrets
        self.origins: dict[str, tuple[str, str]] = {}
        for name, value in secrets.items():
            for form, text in forms(value):
                self.origins.setdefault(text, (name, form))
        # A mask stands for itself, so that scrubbing twice changes nothing.
        self.masks = {mask(name): mask(name) for name in secrets}
        for folder in folders:
            if any(text in folder for text in self.origins):
                self.masks[folder] = folder
        for text, (name, _form) in self.origins.items():
            self.masks[text] = mask(name)


class Scrubber:
    """Replaces each secret in a text with its mask, such as `[secret:token]`.

    It follows `secrets` as they grow, since a login's tokens are renewed in the middle of a run.
    The `folders` are left whole, even with a secret in their names: the model needs their paths.
    """

    def __init__(self, secrets: Mapping[str, str], folders: Iterable[object] = ()) -> None:
        self._secrets = secrets
        self._folders = [str(folder) for folder in folders]
        self._needles = _Needles(dict(secrets), self._folders)

    @property
    def origins(self) -> Mapping[str, tuple[str, str]]:
        """For each text to hide, the secret's name and the name of the form."""
        return self._current_needles().origins

    @property
    def _masks(self) -> Mapping[str, str]:
        return self._current_needles().masks

    def _current_needles(self) -> _Needles:
        needles = self._needles
        if needles.secrets != self._secrets:
            # Made afresh, as another thread may be reading the old ones.
            needles = _Needles(dict(self._secrets), self._folders)
            self._needles = needles
        return needles

    def __call__(self, text: str) -> str:
        parts = []
        for part, is_match in self.split(text):
            parts.append(self._masks[part] if is_match else part)
        return "".join(parts)

    def split(self, text: str) -> Iterator[tuple[str, bool]]:
        """The text in pieces, each with whether it is a secret or a mask."""
        present = [needle for needle in self._masks if needle in text]
        if not present:
            yield text, False
            return
        # Longest first, so that a secret that starts with another is matched whole.
        present.sort(key=len, reverse=True)
        pattern = "|".join(map(re.escape, present))
        # With a group in the pattern, `re.split` puts the matches at the odd indexes.
        for index, part in enumerate(re.split(f"({pattern})", text)):
            yield part, index % 2 == 1

    def data(self, value: Any, keep: frozenset[str] = frozenset()) -> Any:
        """Scrub each string in JSON data.

        Strings under the keys in `keep` are a format's own, such as ids and image bytes, which a
        short secret could match by chance. A call's `input` is never the format's own.
        """
        if isinstance(value, dict):
            scrubbed = {}
            for key, item in value.items():
                new_key = key if keep else self(key)  # A format's keys are its own too.
                if key in keep and isinstance(item, str):
                    scrubbed[new_key] = item
                elif key == "input":
                    scrubbed[new_key] = self.data(item)
                else:
                    scrubbed[new_key] = self.data(item, keep)
            return scrubbed
        if isinstance(value, list | tuple):
            return [self.data(item, keep) for item in value]
        if isinstance(value, str):
            return self(value)
        return value

    def finds_secret_in(self, value: Any) -> bool:
        """Whether scrubbing would change a text, or JSON data."""
        return bool(self.data(value) != value)

    def unmasked(self, value: Any) -> Any:
        """JSON data with each mask replaced by its secret, in the plain form."""
        secrets = {}
        for text, (name, form) in self.origins.items():
            if form == "plain":
                secrets[mask(name)] = text

        def unmask(text: str) -> str:
            return "".join(secrets.get(part, part) for part, _is_match in self.split(text))

        return map_strings(value, unmask)

    def settled_length(self, text: str) -> int:
        """How much of the text no continuation could turn into part of a secret."""
        cut = self._unfinished_secret_start(text)
        # A cut that falls inside a whole secret moves back to where that one starts.
        start = 0
        for part, is_match in self.split(text):
            end = start + len(part)
            if is_match and start < cut < end:
                return start
            start = end
        return cut

    def _unfinished_secret_start(self, text: str) -> int:
        """Where the longest ending that could begin a secret starts. If none could, the length."""
        cut = len(text)
        for needle in self._masks:
            earliest = max(0, len(text) - len(needle) + 1)
            start = text.find(needle[0], earliest, cut)
            while start != -1 and not needle.startswith(text[start:]):
                start = text.find(needle[0], start + 1, cut)
            if start != -1:
                cut = start
        return cut


class StreamScrubber:
    """Scrubs text that comes in pieces, holding back what may be the start of a secret."""

    def __init__(self, scrubber: Scrubber) -> None:
        self._scrubber = scrubber
        self._held = ""

    def feed(self, piece: str) -> str:
        """Take the next piece, and return the scrubbed text that is now safe to show."""
        text = self._held + piece
        cut = self._scrubber.settled_length(text)
        self._held = text[cut:]
        return self._scrubber(text[:cut])

    def flush(self) -> str:
        """End the stream, and return what was held back, scrubbed."""
        text = self._held
        self._held = ""
        return self._scrubber(text)


def forms(value: str) -> Iterator[tuple[str, str]]:
    """Each spelling of a secret, by name. Undo files store these names, so they never change."""
    raw = value.encode(errors="surrogateescape")
    yield "plain", value
    collapsed = " ".join(value.split())  # As a web page shows it.
    if len(collapsed) >= _MIN_FRAGMENT:
        yield "collapsed", collapsed
    yield from _escaped_forms(value)
    yield from _url_forms(raw)
    yield from _base64_forms(raw)
    if "\n" in value:  # A search shows a key file one line at a time.
        for number, line in enumerate(map(str.strip, value.splitlines())):
            if len(line) >= _MIN_LINE:
                yield f"line-{number}", line


def _escaped_forms(value: str) -> Iterator[tuple[str, str]]:
    """The secret as it appears between the quotes of a JSON or Python string."""
    escaped = json.dumps(value)[1:-1]
    yield "json", escaped
    yield "json-unicode", json.dumps(value, ensure_ascii=False)[1:-1]
    yield "json-slashes", escaped.replace("/", "\\/")
    yield "json-twice", json.dumps(escaped)[1:-1]
    yield "python", repr(value)[1:-1]


def _url_forms(raw: bytes) -> Iterator[tuple[str, str]]:
    """The secret percent-encoded, with hex digits in either case."""
    encodings = {
        "url": quote(raw, safe=""),
        "url-path": quote(raw),
        "url-form": quote_plus(raw),
        "url-js": quote(raw, safe="!*'()"),
    }
    for form, text in encodings.items():
        yield form, text
        yield f"{form}-lower", re.sub(r"%..", lambda match: match[0].lower(), text)


def _base64_forms(raw: bytes) -> Iterator[tuple[str, str]]:
    """The secret in base64, both alone and as part of a longer text."""
    for form, encode in (("base64", base64.b64encode), ("base64url", base64.urlsafe_b64encode)):
        yield form, encode(raw).decode()
        # Inside a longer text the secret may start at any of three offsets. The core is the
        # characters that its neighbours do not affect.
        for offset, start in enumerate((0, 2, 3)):
            shifted = bytes(offset) + raw
            end = len(shifted) * 4 // 3
            core = encode(shifted).decode()[start:end]
            if len(core) >= _MIN_FRAGMENT:
                yield f"{form}-{offset}", core


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with each string value changed."""
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    if isinstance(value, str):
        return change(value)
    return value


def strings_in(value: object) -> Iterator[str]:
    """Every string in JSON data, keys included."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from strings_in([key, item])
    elif isinstance(value, list):
        for item in value:
            yield from strings_in(item)
