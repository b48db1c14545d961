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
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def terms(text: str, *, for_query: bool = False) -> Iterator[str]:
    """Words, or where a script has no spaces, each character and each pair of them."""
    for match in _WORD.finditer(fold(text)):
        if run := match[1]:
            yield from (run[i : i + 2] for i in range(len(run) - 1))
            yield from run if not for_query or len(run) == 1 else ()
        else:
            yield match[0]


def snippet(content: str, query: str) -> str:
    """The part of the line that holds the most of the query."""
    wanted = set(terms(query, for_query=True))
    line = max(content.split("\n"), key=lambda line: sum(map(fold(line).__contains__, wanted)))
    first = min((fold(line).find(term) for term in wanted if term in fold(line)), default=0)
    start = max(0, first - _SNIPPET_LENGTH // 4)
    return "…" * bool(start) + line[start : start + _SNIPPET_LENGTH].strip()
