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
        if is_torn:
            text = f"\n{text}"
        file.write(text.encode(errors="replace"))


def read_from(path: Path, offset: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """The whole entries past a byte offset, a megabyte or so, each with the offset after it."""
    for end, _line, entry in _whole_lines(path, offset):
        yield end, entry


def raw_lines_from(path: Path, offset: int) -> Iterator[tuple[int, str]]:
    """The same entries, as the JSON that they were written in."""
    for end, line, _entry in _whole_lines(path, offset):
        yield end, line.decode().strip()


def _whole_lines(path: Path, offset: int) -> Iterator[tuple[int, bytes, dict[str, Any]]]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        for line in file.readlines(2**20):
            offset += len(line)
            entry = _parsed(line)
            if entry is not None and line.endswith(b"\n"):
                yield offset, line, entry


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    """Every entry that can be read. A torn or damaged line is skipped."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            entry = _parsed(line)
            if entry is not None:
                yield entry


def damaged_lines(path: Path) -> list[int]:
    """The numbers of the lines that `read_lines` skips, but for blank ones."""
    numbers = []
    with suppress(FileNotFoundError), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip() and _parsed(line) is None:
                numbers.append(number)
    return numbers


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except ValueError:
        return None
    return entry if isinstance(entry, dict) else None
