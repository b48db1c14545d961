"""A notification, and how the model's words are kept from acting in one."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from agentkit.inert import inert

MAX_BODY_LENGTH = 1000
"""Some services cut a body at 1,024 characters."""

# Services read mentions and markup even in what Apprise sends as plain text, and no escape works
# for them all. So each character that could begin some is swapped for one that looks like it.
_LOOK_ALIKES = str.maketrans(
    {
        "@": "\N{FULLWIDTH COMMERCIAL AT}",
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "[": "\N{FULLWIDTH LEFT SQUARE BRACKET}",
        "]": "\N{FULLWIDTH RIGHT SQUARE BRACKET}",
        "*": "\N{ASTERISK OPERATOR}",
        "`": "\N{MODIFIER LETTER GRAVE ACCENT}",
        "~": "\N{TILDE OPERATOR}",
        "|": "\N{DIVIDES}",
        "\N{LINE SEPARATOR}": "\n",
        "\N{PARAGRAPH SEPARATOR}": "\n",
    }
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_DOT_IN_ADDRESS = re.compile(r"(?<=\bwww)\.|(?<=\w)\.(?=[a-z]{2,}[/?#])", re.IGNORECASE)
_ENTITY = re.compile(r"&(?=#?\w+;)")


@dataclass(frozen=True, kw_only=True)
class Notification:
    """What is sent. Apprise gets the title and the body, and a command gets all of it."""

    event: str
    """A run's status, or `summary`, `report` or `test`."""
    title: str
    body: str
    details: dict[str, Any] = field(default_factory=dict)
    """The same facts for a program. Its texts are as they were written."""
    id: str = field(default_factory=lambda: f"n-{secrets.token_hex(8)}")

    def as_json(self) -> dict[str, Any]:
        """The object that a command reads."""
        own = {"id": self.id, "event": self.event, "title": self.title, "body": self.body}
        return own | self.details


def defused(text: str) -> str:
    """Text in which no service finds a mention, markup, or an address with a path.

    A bare domain is left, since nothing tells it from a file's name.
    """
    text = inert(text).translate(_LOOK_ALIKES)
    text = _EMPHASIS.sub("\N{FULLWIDTH LOW LINE}", text)
    text = _ENTITY.sub("\N{FULLWIDTH AMPERSAND}", text)
    text = _DOT_IN_ADDRESS.sub("\N{ONE DOT LEADER}", text)
    return text.replace("://", "\N{RATIO}//")


def one_line(text: str, length: int) -> str:
    """Defused text on a single line of at most that length."""
    line = " ".join(defused(text[: length * 10]).split())
    if len(line) <= length:
        return line
    return f"{line[: length - 1]}…"


def quoted(text: str) -> str:
    """Defused text with a bar before each line, so that none can pass for the host's own."""
    return "\n".join(f"│ {line}".rstrip() for line in defused(text).split("\n"))
