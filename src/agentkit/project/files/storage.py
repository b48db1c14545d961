"""Writing files so that a crash leaves the old version or the new one.

A power cut loses whatever has not been synced. A file's contents and its name are synced
separately: making, renaming or removing a file changes its folder.
"""

import errno
import json
import os
import tempfile
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError

# Some network disks cannot sync a folder, and nobody can sync one that they may not list.
_CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.EACCES)


def write_atomically(
    path: Path, content: str | bytes, *, mode: int = 0o600, durably: bool = True
) -> None:
    """Replace a file in one step. `durably` also waits for the disk, in case of a power cut."""
    _replace(path, content, mode, syncs_content=durably)
    if durably:
        sync(path.parent)


def write_json(path: Path, fields: dict[str, Any], version: int, *, durably: bool = True) -> None:
    """Write a JSON object that records the version of its format."""
    write_atomically(path, _as_json(fields, version), durably=durably)


def rewrite_json(path: Path, fields: dict[str, Any], version: int) -> None:
    """Like `write_json`, with one sync less. A power cut may undo it, but damages nothing."""
    _replace(path, _as_json(fields, version), 0o600, syncs_content=True)


def read_json(path: Path, version: int) -> dict[str, Any]:
    """Read one of our own files, refusing one from a later release rather than misreading it."""
    try:
        fields: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        is_newer = fields.pop("format") > version
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path} is damaged. Restore it from a backup, or remove it.") from None
    if is_newer:
        raise UsageError(f"{path} was written by a newer agentkit. See docs/install.md to upgrade.")
    return fields


def sync(path: Path) -> None:
    """Wait until the disk has a file's contents, or the names in a folder. It need not exist."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.ENOENT, *_CANNOT_SYNC):
            raise


def make_folder(path: Path, *, parents: bool = False) -> None:
    """Make a private folder that outlasts a power cut, unless it exists."""
    if path.is_dir():
        return
    if parents:
        make_folder(path.parent, parents=True)
    path.mkdir(mode=0o700, exist_ok=True)
    sync(path.parent)


def _replace(path: Path, content: str | bytes, mode: int, *, syncs_content: bool) -> None:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".tmp-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            os.fchmod(descriptor, mode)
            if syncs_content:
                file.flush()
                os.fsync(descriptor)
        Path(name).replace(path)
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise


def _as_json(fields: dict[str, Any], version: int) -> str:
    return json.dumps({"format": version, **fields}, indent=2) + "\n"
