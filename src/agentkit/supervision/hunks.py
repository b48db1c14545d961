"""Matching up the lines of two texts, at a cost that has a limit."""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher

CONTEXT_LINES = 3
# difflib is cubic in lines that repeat, as those of a table do. This is about half a second.
_MAX_STEPS = 3_000_000


def hunks(before: list[str], after: list[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    for group in _LimitedMatcher(before, after).get_grouped_opcodes(CONTEXT_LINES):
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        yield f"@@ -{_range(old_start, old_end)} +{_range(new_start, new_end)} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from (f" {line}" for line in before[old_start:old_end])
            else:
                yield from (f"-{line}" for line in before[old_start:old_end])
                yield from (f"+{line}" for line in after[new_start:new_end])


def _range(start: int, end: int) -> str:
    if end == start:
        return f"{start},0"
    if end == start + 1:
        return str(end)
    return f"{start + 1},{end - start}"


class _LimitedMatcher(SequenceMatcher[str]):
    """Once its steps are spent it finds no more matches, so what is left shows as replaced."""

    b2j: dict[str, list[int]]  # Where each line is in `after`. difflib's type stubs leave it out.

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._steps_by_line = [1 + len(self.b2j.get(line, ())) for line in before]
        self._steps_left = _MAX_STEPS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        if self._steps_left <= 0:
            return Match(alo, blo, 0)
        self._steps_left -= sum(self._steps_by_line[alo:ahi])
        return super().find_longest_match(alo, ahi, blo, bhi)
