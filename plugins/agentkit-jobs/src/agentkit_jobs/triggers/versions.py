"""Finding a trigger's files, and telling one version of a file from another."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from agentkit import UsageError

MAX_FILES = 10_000

# Of a larger file only the size and the beginning are compared, so that no look takes long.
_MAX_HASHED_BYTES = 32 * 2**20


def stamps_at(project: Path, pattern: str) -> dict[str, str]:
    """The files that a glob matches, each once however many links it has, with size and time."""
    found: dict[tuple[int, int], tuple[str, str]] = {}
    for path in _matches(project, pattern):
        with suppress(OSError):  # Such as a link that leads nowhere.
            status = (project / path).stat()
            if stat.S_ISREG(status.st_mode):
                file = (path, f"{status.st_size} {status.st_mtime_ns}")
                identity = (status.st_dev, status.st_ino)
                found[identity] = min(file, found.get(identity, file))
        if len(found) > MAX_FILES:
            raise UsageError(f"{pattern} matches over {MAX_FILES:,} files. Move the old ones away.")
    return dict(found.values())


def _matches(project: Path, pattern: str) -> Iterator[str]:
    """With pathlib, whose `**` follows no link. A hidden name must be spelt with its dot."""
    root = Path("/") if pattern.startswith("/") else project
    dotted = [part for part in pattern.split("/") if part.startswith(".")]
    for match in root.glob(pattern.lstrip("/")):
        parts = match.relative_to(root).parts
        hidden = [part for part in parts if part.startswith(".")]
        is_named = all(any(fnmatchcase(part, named) for named in dotted) for part in hidden)
        if is_named and ".agentkit" not in parts:  # Each job would write what starts the next.
            yield str(match.relative_to(project) if root == project else match)


def digest_of(path: Path) -> str:
    """What is the same for every copy of a file, on whichever machine."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(_MAX_HASHED_BYTES)).hexdigest()
        return f"{os.fstat(file.fileno()).st_size} {digest}"
