"""Keys in front matter that are nearly, and not quite, one that the format has."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from pathlib import Path

from agentkit.extending import Document

_LIKENESS = 0.8


def misspelt_keys(path: Path, document: Document, known: Collection[str]) -> Iterator[str]:
    """A sentence for each. A key that is like none is the author's own, or another tool's."""
    by_lower_case = {key.lower(): key for key in known}
    for written in map(str, document.fields):
        close = get_close_matches(written.lower(), by_lower_case, n=1, cutoff=_LIKENESS)
        if written in known or not close:
            continue
        meant = by_lower_case[close[0]]
        where = f"{path}:{document.line_of(written)}"
        if Document({written: True}, "").get(meant):
            yield f"{where}: `{written}` is taken for `{meant}`, which other tools need exactly."
        else:
            yield f"{where}: `{written}` has no effect. Did you mean `{meant}`?"
