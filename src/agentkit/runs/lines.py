"""Append-only files with one JSON object a line."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def append_lines(path: Path, entries: Iterable[Mapping[str, Any]]) -> None:
    append_text(path, "".join(json.dumps(entry) + "\n" for entry in entries))


def append_text(path: Path, text: str) -> None:
    """Add whole lines, after ending one that a crash left torn."""
    with open(path, "ab+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        is_torn = file.tell() > 0 and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write(b"\n" * is_torn + text.encode(errors="replace"))


def read_from(path: Path, offset: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """The whole entries past a byte offset, a megabyte or so, each with the offset after it."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        for line in file.readlines(2**20):
            offset += len(line)
            with suppress(ValueError):
                if line.endswith(b"\n") and isinstance(entry := json.loads(line), dict):
                    yield offset, entry


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """Every whole entry. A torn one was never acted on, and is skipped."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                entry = json.loads(line)
            except ValueError:
                continue
            if isinstance(entry, dict):
                yield entry
