"""Python source for values and calls, laid out as a formatter would. Text stays a literal."""

import keyword
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

_WIDTH = 88
_INDENT = "    "


@dataclass(frozen=True)
class Code:
    """An expression that is written as it is. It never comes from a run."""

    text: str


@dataclass(frozen=True)
class Invocation:
    """A call of a function."""

    function: str
    positional: Sequence[object] = ()
    keywords: Mapping[str, object] = field(default_factory=dict)


def render(value: object, depth: int = 0, before: str = "") -> list[str]:
    """The lines of a value that is indented `depth` times, and has `before` in front of it."""
    indent = _INDENT * depth
    line = f"{indent}{before}{_flat(value)}"
    if _width(line) < _WIDTH and not _holds_many(value):
        return [line]
    if isinstance(value, str):
        pieces = _pieces(value, _WIDTH - len(indent) - 2 * len(_INDENT))
        return [f"{indent}{before}(", *(f"{indent}{_INDENT}{one}" for one in pieces), f"{indent})"]
    if not isinstance(value, Invocation | list | tuple | dict):
        return [line]
    opening, members, closing = _parts(value)
    lines = [f"{indent}{before}{opening}"]
    if isinstance(value, Invocation) and len(value.positional) == 1 and not value.keywords:
        inner = render(value.positional[0], depth + 1)
        if inner[0].strip() == "(":  # A long text needs no brackets beside the call's own.
            return [*lines, *(one.removeprefix(_INDENT) for one in inner[1:-1]), f"{indent})"]
    for label, member in members:
        lines += render(member, depth + 1, label)
        lines[-1] += ","
    return [*lines, f"{indent}{closing}"]


def _holds_many(value: object) -> bool:
    """Whether it is a list of steps or verdicts, which reads best with one to a line."""
    if not isinstance(value, list) or len(value) < 2:
        return False
    return any(isinstance(member, Invocation | tuple) for member in value)


def _flat(value: object) -> str:
    if isinstance(value, Code):
        return value.text
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if not isinstance(value, Invocation | list | tuple | dict):
        return repr(value)
    opening, members, closing = _parts(value)
    listed = ", ".join(f"{label}{_flat(member)}" for label, member in members)
    return f"{opening}{listed}{closing}"


def _parts(
    value: Invocation | list[object] | tuple[object, ...] | dict[str, object],
) -> tuple[str, list[tuple[str, object]], str]:
    """Its opening bracket, each member with what stands before it, and its closing bracket."""
    if isinstance(value, dict):
        return "{", [(f"{_quoted(key)}: ", member) for key, member in value.items()], "}"
    if isinstance(value, list):
        return "[", [("", member) for member in value], "]"
    if isinstance(value, tuple):
        return "(", [("", member) for member in value], ")"
    members = [("", member) for member in value.positional]
    if all(map(_can_be_keyword, value.keywords)):
        members += [(f"{name}=", member) for name, member in value.keywords.items()]
    else:
        members.append(("**", dict(value.keywords)))
    return f"{value.function}(", members, ")"


def _can_be_keyword(name: str) -> bool:
    """Python would fold a name with other letters into another."""
    is_reserved = keyword.iskeyword(name) or name == "__debug__"
    return name.isascii() and name.isidentifier() and not is_reserved


def _quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + "".join(_escaped(character, quote) for character in text) + quote


def _escaped(character: str, quote: str) -> str:
    if character == quote:
        return f"\\{quote}"
    if character in "\"'" or character.isalpha():
        return character
    return ascii(character)[1:-1]


def _pieces(text: str, width: int) -> Iterator[str]:
    """Literals that join up to the text. Each ends with a line or a word, where it can."""
    piece = ""
    for word in re.findall(r"\S{1,6}\s?|\s", text):
        if _width(_quoted(piece + word)) > width or piece.endswith("\n"):
            start, space, rest = piece.rpartition(" ")
            if piece.endswith("\n") or not space or _width(_quoted(rest + word)) > width:
                yield _quoted(piece)
                piece = ""
            else:
                yield _quoted(start + space)
                piece = rest
        piece += word
    yield _quoted(piece)


def _width(line: str) -> int:
    """In columns, of which some characters take two."""
    return len(line) + sum(unicodedata.east_asian_width(one) in "WF" for one in line)
