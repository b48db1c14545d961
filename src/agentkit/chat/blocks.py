"""Cutting streamed markdown into pieces that can be drawn for good.

Only the unfinished tail is ever drawn again, and it is bounded, so the cost of a chunk does not
grow with the reply.
"""

import re

MAX_TAIL = 2000

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_TABLE_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")


class Blocks:
    def __init__(self) -> None:
        self._done: list[str] = []
        self._lines: list[str] = []
        self._size = 0
        self._partial = ""
        self._fence: str | None = None
        """The line that opened the code block that is still open."""

    @property
    def tail(self) -> str:
        return "".join([*self._lines, self._partial])

    def feed(self, text: str) -> None:
        *whole, self._partial = (self._partial + text).split("\n")
        for line in whole:
            self._add(line + "\n")
        while len(self._partial) > MAX_TAIL:
            cut = self._partial.rfind(" ", 0, MAX_TAIL) + 1 or MAX_TAIL
            line, self._partial = self._partial[:cut], self._partial[cut:]
            self._add(line + "\n")

    def finish(self) -> None:
        self._lines.append(self._partial)
        self._partial, self._fence = "", None
        self._settle()

    def take(self) -> list[str]:
        """The pieces that have been finished since the last call."""
        done, self._done = self._done, []
        return done

    def _add(self, line: str) -> None:
        follows_a_gap = self._lines and not self._lines[-1].strip()
        if follows_a_gap and not self._fence and not line[0].isspace():
            self._settle()
        elif self._size > MAX_TAIL:
            self._split_long_block()
        if marks := _FENCE.match(line):
            if self._fence is None:
                self._fence = line
            elif not line[marks.end() :].strip() and self._closes(marks[1]):
                self._fence = None
        self._lines.append(line)
        self._size += len(line)

    def _closes(self, marks: str) -> bool:
        opening = _FENCE.match(self._fence or "")
        return opening is not None and marks.startswith(opening[1])

    def _split_long_block(self) -> None:
        """What follows must still read as the same code block, or the same table."""
        head = self._lines[:2]
        is_table = len(head) == 2 and "|" in head[1] and _TABLE_RULE.fullmatch(head[1])
        self._settle()
        self._lines = (
            [self._fence[:80].rstrip() + "\n"] if self._fence else head if is_table else []
        )

    def _settle(self) -> None:
        if text := "".join(self._lines).rstrip():
            self._done.append(text)
        self._lines, self._size = [], 0
