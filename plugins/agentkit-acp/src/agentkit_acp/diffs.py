"""The host's unified diffs, as the protocol's pairs of old and new text.

No file is read here, so the editor gets only what the host has already scrubbed.
"""

import re
from dataclasses import dataclass, field

from acp import schema

from agentkit.extending import inert

_HEADER = re.compile(r"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@$", re.MULTILINE)


@dataclass
class Hunk:
    """One changed part of a file, with the lines around it."""

    old_start: int
    new_start: int
    old_lines: list[str] = field(default_factory=list)
    new_lines: list[str] = field(default_factory=list)

    def as_content(self, path: str) -> schema.FileEditToolCallContent:
        old_text = None
        if self.old_start > 0:  # Otherwise there was nothing before.
            old_text = inert("\n".join(self.old_lines))
        new_text = inert("\n".join(self.new_lines))
        return schema.FileEditToolCallContent(path=path, old_text=old_text, new_text=new_text)


def split_off_diff(text: str) -> tuple[str, str]:
    """What comes before the first hunk, and the rest."""
    header = _HEADER.search(text)
    if header is None:
        return text, ""
    return text[: header.start()].rstrip(), text[header.start() :]


def read_hunks(diff: str) -> list[Hunk]:
    hunks = []
    for line in diff.split("\n"):
        if header := _HEADER.fullmatch(line):
            hunks.append(Hunk(int(header[1]), int(header[2])))
        elif hunks:
            if not line.startswith("+"):
                hunks[-1].old_lines.append(line[1:])
            if not line.startswith("-"):
                hunks[-1].new_lines.append(line[1:])
    return hunks
