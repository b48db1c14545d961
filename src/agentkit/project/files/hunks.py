"""Matching up the lines of two texts, at a cost that has a limit."""

from collections.abc import Iterator
from difflib import Match, SequenceMatcher

_CONTEXT_LINES = 3
# Past this, the lines that two texts begin and end with are set apart before the rest are matched.
_MANY_LINES = 5000
# difflib is cubic in lines that repeat, as those of a table do. This is about half a second.
_MAX_STEPS = 3_000_000


def hunks(before: list[str], after: list[str]) -> Iterator[str]:
    """The lines of a unified diff, without the two that name the files."""
    skipped = 0
    if max(len(before), len(after)) > _MANY_LINES:
        skipped = _lines_to_skip(before, after)
        ending = _lines_to_skip(before[skipped:][::-1], after[skipped:][::-1])
        before = before[skipped : len(before) - ending]
        after = after[skipped : len(after) - ending]
    for group in _LimitedMatcher(before, after).get_grouped_opcodes(_CONTEXT_LINES):
        _, old_start, _, new_start, _ = group[0]
        _, _, old_end, _, new_end = group[-1]
        old_range = _range(skipped + old_start, skipped + old_end)
        new_range = _range(skipped + new_start, skipped + new_end)
        yield f"@@ -{old_range} +{new_range} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            if kind == "equal":
                yield from (f" {line}" for line in before[old_start:old_end])
            else:
                yield from (f"-{line}" for line in before[old_start:old_end])
                yield from (f"+{line}" for line in after[new_start:new_end])


def _lines_to_skip(before: list[str], after: list[str]) -> int:
    """How many lines both begin with, less those that a hunk shows as its context."""
    count = 0
    for old, new in zip(before, after, strict=False):
        if old != new:
            break
        count += 1
    return max(0, count - _CONTEXT_LINES)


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
