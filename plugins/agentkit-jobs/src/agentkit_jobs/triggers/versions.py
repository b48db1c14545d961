"""Finding a trigger's files, and telling one version of a file from another."""

import glob
import hashlib
import os
import stat
from contextlib import suppress
from pathlib import Path

from agentkit import UsageError

MAX_FILES = 10_000

# Of a larger file only the size and the beginning are compared, so that no look takes long.
_MAX_HASHED_BYTES = 32 * 2**20


def stamps_at(project: Path, pattern: str) -> dict[str, str]:
    """The files that a glob matches, each with its size and time. Hidden ones must be named."""
    stamps = {}
    for path in glob.iglob(pattern, root_dir=project, recursive=True):  # noqa: PTH207
        if ".agentkit" in path.split("/"):  # Each job would write what starts the next.
            continue
        with suppress(FileNotFoundError):
            found = os.stat(project / path)  # noqa: PTH116
            if stat.S_ISREG(found.st_mode):
                stamps[path] = f"{found.st_size} {found.st_mtime_ns}"
        if len(stamps) > MAX_FILES:
            raise UsageError(f"{pattern} matches over {MAX_FILES:,} files. Move the old ones away.")
    return stamps


def digest_of(path: Path) -> str:
    """What is the same for every copy of a file, on whichever machine."""
    with path.open("rb") as file:
        digest = hashlib.sha256(file.read(_MAX_HASHED_BYTES)).hexdigest()
        return f"{os.fstat(file.fileno()).st_size} {digest}"
