"""Writing files so that a crash leaves the old version or the new one."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError


def write_atomically(
    path: Path, content: str | bytes, *, mode: int = 0o600, durably: bool = True
) -> None:
    """Replace a file in one step. `durably` also waits for the disk, in case of a power cut."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".tmp-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            os.fchmod(descriptor, mode)
            if durably:
                file.flush()
                os.fsync(descriptor)
        Path(name).replace(path)
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise


def write_json(path: Path, fields: dict[str, Any], version: int, *, durably: bool = True) -> None:
    """Write a JSON object that records the version of its format."""
    text = json.dumps({"format": version, **fields}, indent=2) + "\n"
    write_atomically(path, text, durably=durably)


def read_json(path: Path, version: int) -> dict[str, Any]:
    """Read one of our own files, refusing one from a later release rather than misreading it."""
    try:
        fields: dict[str, Any] = json.loads(path.read_text(encoding="utf-8-sig"))
        is_newer = fields.pop("format") > version
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UsageError(f"{path} is damaged. Restore it from a backup, or remove it.") from None
    if is_newer:
        raise UsageError(f"{path} was written by a newer agentkit. Upgrade agentkit-host.")
    return fields
