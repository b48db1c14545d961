"""Text as search terms, in every script."""

import re
import unicodedata
from collections.abc import Iterator

# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces, and Korean joins its particles on.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
)
_WORD = re.compile(f"([{_UNSPACED}]+)|(?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")

_SNIPPET_LENGTH = 200


def fold(text: str) -> str:
    """Remove the differences of case and accents."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def terms(text: str, *, for_query: bool = False) -> Iterator[str]:
    """Words, or where a script has no spaces, each character and each pair of them."""
    for match in _WORD.finditer(fold(text)):
        unspaced = match[1]
        if not unspaced:
            yield match[0]
            continue
        for start in range(len(unspaced) - 1):
            yield unspaced[start : start + 2]
        # A query uses single characters only where it has no pair.
        if not for_query or len(unspaced) == 1:
            yield from unspaced


def snippet(content: str, query: str) -> str:
    """An excerpt of the line with the most query terms, from a little before the first of them."""
    query_terms = set(terms(query, for_query=True))

    def terms_in(line: str) -> list[str]:
        folded = fold(line)
        return [term for term in query_terms if term in folded]

    best_line = max(content.split("\n"), key=lambda line: len(terms_in(line)))
    positions = [fold(best_line).find(term) for term in terms_in(best_line)]
    start = max(0, min(positions, default=0) - _SNIPPET_LENGTH // 4)
    excerpt = best_line[start : start + _SNIPPET_LENGTH].strip()
    return f"…{excerpt}" if start else excerpt
