"""Telling whether the process that is renewing a login is still alive.

The library marks a record as locked, and others wait until that mark expires, over a minute later.
So the renewing process also locks a file, which the system lets go of if the process dies.
"""

import fcntl
import json
from pathlib import Path
from typing import BinaryIO


class Renewals:
    """The lock files in one login's folder, each named after the library's lock."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, BinaryIO] = {}

    def begin(self, lock: str) -> None:
        file = self._path(lock).open("wb")
        fcntl.flock(file, fcntl.LOCK_EX)
        self._held[lock] = file

    def end(self, lock: str) -> None:
        self._path(lock).unlink(missing_ok=True)
        if file := self._held.pop(lock, None):
            file.close()

    def is_abandoned(self, lock: str) -> bool:
        """False if there is no file to tell by, as when an earlier release is renewing."""
        try:
            with self._path(lock).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (FileNotFoundError, BlockingIOError):
            return False
        return True

    def _path(self, lock: str) -> Path:
        return self._folder / f"renewal-{lock}.lock"


def lock_in(record: str | None) -> str | None:
    """The id of the library's lock on a stored record, if it has one."""
    match json.loads(record or "null"):
        case {"lock": {"id": str(lock)}} if lock.isalnum():
            return lock
    return None


def unlocked(record: str) -> str:
    """The record without its lock. It is spelt as the library spells it."""
    fields = json.loads(record)
    fields["lock"] = None
    return json.dumps(fields, separators=(",", ":"), ensure_ascii=False)
