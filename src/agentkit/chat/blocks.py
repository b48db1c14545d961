"""Cutting streamed markdown into finished blocks, each of which is drawn only once.

Only the unfinished tail is ever drawn again, and it is bounded, so the cost of a chunk does not
grow with the reply.
"""

import re

MAX_TAIL = 2000

_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_TABLE_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")


class Blocks:
    """Takes markdown in chunks, and gives it back in blocks."""

    def __init__(self) -> None:
        self._done: list[str] = []
        self._lines: list[str] = []
        self._size = 0
        self._partial = ""
        """The text after the last newline."""
        self._fence: str | None = None
        """The line that opened the code block that is still open."""

    @property
    def tail(self) -> str:
        """The text that is not yet in a finished block."""
        return "".join([*self._lines, self._partial])

    def feed(self, text: str) -> None:
        """Add a chunk of the stream."""
        lines = (self._partial + text).split("\n")
        self._partial = lines.pop()
        for line in lines:
            self._add_line(line + "\n")
        while len(self._partial) > MAX_TAIL:
            self._break_long_line()

    def finish(self) -> None:
        """End the stream: the tail becomes a finished block."""
        self._lines.append(self._partial)
        self._partial = ""
        self._fence = None
        self._end_block()

    def take(self) -> list[str]:
        """The blocks that have been finished since the last call."""
        done = self._done
        self._done = []
        return done

    def _break_long_line(self) -> None:
        """Make a line of the start of the partial one, ending at a space if there is one."""
        last_space = self._partial.rfind(" ", 0, MAX_TAIL)
        cut = MAX_TAIL if last_space == -1 else last_space + 1
        line = self._partial[:cut]
        self._partial = self._partial[cut:]
        self._add_line(line + "\n")

    def _add_line(self, line: str) -> None:
        if self._starts_new_block(line):
            self._end_block()
        elif self._size > MAX_TAIL:
            self._split_long_block()
        if marks := _FENCE.match(line):
            after_marks = line[marks.end() :].strip()
            if self._fence is None:
                self._fence = line
            elif not after_marks and self._closes_fence(marks[1]):
                self._fence = None
        self._lines.append(line)
        self._size += len(line)

    def _starts_new_block(self, line: str) -> bool:
        """Whether this is an unindented line after a blank one, outside a code block."""
        if self._fence or not self._lines:
            return False
        follows_blank_line = not self._lines[-1].strip()
        return follows_blank_line and not line[0].isspace()

    def _closes_fence(self, marks: str) -> bool:
        opening = _FENCE.match(self._fence or "")
        return opening is not None and marks.startswith(opening[1])

    def _split_long_block(self) -> None:
        """End a block early. Its opening fence or table header is repeated for what follows."""
        head = self._lines[:2]
        self._end_block()
        if self._fence:
            self._lines = [self._fence[:80].rstrip() + "\n"]
        elif _is_table_header(head):
            self._lines = head

    def _end_block(self) -> None:
        if text := "".join(self._lines).rstrip():
            self._done.append(text)
        self._lines = []
        self._size = 0


def _is_table_header(lines: list[str]) -> bool:
    """Whether these are a row of headings and the rule beneath it."""
    if len(lines) != 2:
        return False
    rule = lines[1]
    return "|" in rule and _TABLE_RULE.fullmatch(rule) is not None
