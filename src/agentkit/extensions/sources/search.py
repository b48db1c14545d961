"""Finding words inside sources, page by page."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agentkit import ToolError, UsageError
from agentkit.extending import read_json, write_json
from agentkit.extensions.sources.readers import is_document, pages_of
from agentkit.extensions.sources.store import MAX_BYTES, digest

FORMAT = 1
LINES_IN_A_PASSAGE = 50

_EXCERPT_CHARACTERS = 120
_BROKEN_WORD = re.compile(r"(?<=\w)[-\xad]\n(?=\w)")
_ACCENTS = re.compile("[\u0300-\u036f\xad]")


@dataclass(frozen=True)
class Passage:
    """A page of a document, or some lines of a text file."""

    text: str
    page: int | None = None
    first_line: int = 1


@dataclass(frozen=True)
class Hit:
    """A passage that holds every word."""

    place: str
    """Such as "page 3" or "line 40"."""
    excerpt: str
    score: int


class TextCache:
    """The pages of each document, extracted once and kept under the hash of its content."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def passages(self, path: Path) -> list[Passage]:
        """Raises `ToolError` with why a file cannot be searched."""
        if path.stat().st_size > MAX_BYTES:
            raise ToolError("It is over 50 MiB.")
        if not is_document(path):
            return list(_plain_passages(path))
        return [Passage(text, page) for page, text in enumerate(self._pages(path), start=1)]

    def _pages(self, path: Path) -> list[str]:
        kept = self._folder / f"{digest(path)}{path.suffix.lower()}.json"
        with suppress(OSError, UsageError, KeyError, TypeError):  # It can always be made again.
            return [str(page) for page in read_json(kept, FORMAT)["pages"]]
        pages = _extract(path)
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_json(kept, {"pages": pages}, FORMAT, durably=False)
        return pages


def query_words(query: str) -> list[str]:
    return re.findall(r"\w+", _fold(query))


def find(words: Sequence[str], passages: Sequence[Passage]) -> Iterator[Hit]:
    """The passages that hold all of the words, whatever their case and accents."""
    for passage in passages:
        # In a document, a hyphen that ends a line breaks a word or joins two. Both are found.
        text = _fold(passage.text if passage.page is None else _BROKEN_WORD.sub("", passage.text))
        counts = [text.count(word) for word in words]
        if all(counts):
            yield _hit(passage, words, sum(counts))


def _hit(passage: Passage, words: Sequence[str], score: int) -> Hit:
    longest = max(words, key=len)
    if passage.page is not None:
        text = " ".join(_BROKEN_WORD.sub("", passage.text).split())
        return Hit(f"page {passage.page}", _excerpt(text, longest), score)
    lines = enumerate(passage.text.split("\n"), start=passage.first_line)
    number, line = next((number, line) for number, line in lines if longest in _fold(line))
    return Hit(f"line {number}", _excerpt(" ".join(line.split()), longest), score)


def _excerpt(text: str, word: str) -> str:
    """The text round a word. It is cut between words, so that it holds no part of a secret."""
    # Folding changes the length of some letters, so the place is counted one letter at a time.
    remaining = _fold(text).find(word)
    position = 0
    while remaining > 0:
        remaining -= len(_fold(text[position]))
        position += 1
    start = max(position - _EXCERPT_CHARACTERS, 0)
    end = position + len(word) + _EXCERPT_CHARACTERS
    before = text[start:position]
    after = text[position:end]
    if start > 0:
        before = "…" + re.sub(r"^[!-~]*", "", before)
    if end < len(text):
        after = re.sub(r"[!-~]*$", "", after) + "…"
    return before + after


def _fold(text: str) -> str:
    """Remove differences of case, accents and ligatures."""
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def _extract(path: Path) -> list[str]:
    try:
        return [read_page() for read_page in pages_of(path)]
    except ToolError:
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        raise ToolError(f"It is damaged or encrypted ({type(error).__name__}).") from None


def _plain_passages(path: Path) -> Iterator[Passage]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ToolError("It is neither a document nor UTF-8 text.") from None
    for start in range(0, len(lines), LINES_IN_A_PASSAGE):
        yield Passage("\n".join(lines[start : start + LINES_IN_A_PASSAGE]), first_line=start + 1)
