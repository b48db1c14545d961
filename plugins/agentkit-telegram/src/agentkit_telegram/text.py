"""Turning any text into messages that Telegram accepts, and shows as it was written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Literal

from telegram.constants import MessageLimit

# The most that a message holds, counted once its markup is parsed. Telegram measures entities in
# UTF-16 code units, and a text that fits in those fits in characters too.
_LIMIT = int(MessageLimit.MAX_TEXT_LENGTH)
_GAP = "\n\n"


@dataclass(frozen=True)
class Block:
    """A paragraph of plain text, and the HTML tag that styles it."""

    text: str
    tag: Literal["b", "i", "pre"] | None = None


def render(blocks: Iterable[Block]) -> list[str]:
    """Pack the blocks into messages in Telegram's HTML.

    Text is cut before it is escaped, so that no cut falls within an entity such as `&amp;`.
    """
    messages: list[str] = []
    room = 0
    for block in blocks:
        for piece in _split(_escape_surrogates(block.text)):
            if not piece.strip():  # Telegram refuses a blank message.
                continue
            html = _to_html(piece, block.tag)
            size = _utf16_length(_GAP + piece)
            if size <= room:
                messages[-1] += _GAP + html
                room -= size
            else:
                messages.append(html)
                room = _LIMIT - _utf16_length(piece)
    return messages


def shorten(text: str, length: int) -> str:
    """The text in at most that many characters, ending in an ellipsis if it was cut."""
    if len(text) <= length:
        return text
    return f"{text[: length - 1]}…"


def _escape_surrogates(text: str) -> str:
    """Spell out any lone surrogate, which cannot be encoded."""
    return text.encode(errors="backslashreplace").decode()


def _to_html(text: str, tag: str | None) -> str:
    html = escape(text, quote=False)
    if tag:
        return f"<{tag}>{html}</{tag}>"
    return html


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _split(text: str) -> Iterator[str]:
    """Cut the text into pieces that each fit in a message, at a line or a word if one is near."""
    while text:
        piece = _longest_prefix_that_fits(text)
        if len(piece) < len(text):
            piece = _cut_at_break(piece)
        yield piece
        text = text[len(piece) :]


def _longest_prefix_that_fits(text: str) -> str:
    encoded = text[:_LIMIT].encode("utf-16-le")
    # Decoding drops the half of a surrogate pair that the cut may leave.
    return encoded[: 2 * _LIMIT].decode("utf-16-le", "ignore")


def _cut_at_break(piece: str) -> str:
    """End the piece after the last newline in its second half, or else after the last space."""
    middle = len(piece) // 2
    for separator in ("\n", " "):
        position = piece.rfind(separator, middle)
        if position != -1:
            return piece[: position + 1]
    return piece
