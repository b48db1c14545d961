"""Reading a file of settings that a stranger or the agent may have made."""

from contextlib import suppress
from pathlib import Path

from agentkit.runs.undo.versions import TooLargeError, take_snapshot


def read_small(path: Path, max_bytes: int = 2**20) -> bytes:
    """A plain file's content. Empty for anything else, such as a link to a denied file."""
    with suppress(OSError, TooLargeError):
        snapshot = take_snapshot(path, max_bytes)
        if snapshot and snapshot.kind == "file" and path.parent.resolve() == path.parent:
            return snapshot.content
    return b""
