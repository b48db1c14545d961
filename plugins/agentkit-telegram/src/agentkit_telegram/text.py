"""Turning any text into messages that Telegram accepts, and shows as it was written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Literal

from telegram.constants import MessageLimit

# Counted once the markup is parsed. Telegram measures entities in UTF-16 code units, and a text
# that fits in those fits in characters too.
_LIMIT = int(MessageLimit.MAX_TEXT_LENGTH)
_GAP = "\n\n"


@dataclass(frozen=True)
class Block:
    text: str
    tag: Literal["b", "i", "pre"] | None = None


def render(blocks: Iterable[Block]) -> list[str]:
    """Messages in Telegram's HTML. Cutting comes before escaping, so that no entity is torn."""
    messages: list[str] = []
    room = 0
    for block in blocks:
        for piece in _split(block.text.encode(errors="backslashreplace").decode()):
            if not piece.strip():  # Telegram refuses a blank message.
                continue
            html = escape(piece, quote=False)
            html = f"<{block.tag}>{html}</{block.tag}>" if block.tag else html
            if (size := _units(_GAP + piece)) <= room:
                messages[-1] += _GAP + html
                room -= size
            else:
                messages.append(html)
                room = _LIMIT - _units(piece)
    return messages


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def _split(text: str) -> Iterator[str]:
    """Pieces that add up to the text, ending at a line or a word where one is near."""
    while text:
        # Decoding drops the half of a surrogate pair that the cut may leave.
        piece = text[:_LIMIT].encode("utf-16-le")[: 2 * _LIMIT].decode("utf-16-le", "ignore")
        if len(piece) < len(text):
            ends = (piece.rfind(mark, len(piece) // 2) + 1 for mark in ("\n", " "))
            piece = piece[: next(filter(None, ends), len(piece))]
        yield piece
        text = text[len(piece) :]
