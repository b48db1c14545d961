"""Copies of the files that the latest turn changed, from which it can be undone."""

import hashlib
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentkit.errors import RefusedError, UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import read_json, write_atomically, write_json
from agentkit.project.secrets.scrub import Scrubber, forms
from agentkit.runs.record import FORMAT
from agentkit.spec.files import FileScope

MAX_BYTES = 50 * 2**20


class _Restoration(NamedTuple):
    """How to put one file back. With no `content` it did not exist before, and is deleted."""

    path: Path
    content: bytes | None
    mode: int


class Undo:
    """A run's `undo/` folder, which has one JSON entry for each changed file.

    An entry holds the file's earlier content, with secrets taken out, and its fingerprints
    before and after the agent's changes.
    """

    def __init__(self, folder: Path, files: FileScope, secrets: Mapping[str, str]) -> None:
        self._folder = folder / "undo"
        self._files = files
        self._secrets = secrets
        self._stale = self._folder / "stale"

    def begin_turn(self) -> None:
        """Mark the copies so far as stale. They are dropped once this turn changes a file."""
        if self._folder.exists():
            self._stale.touch()

    def before_write(self, path: Path) -> None:
        """Save a copy of a file that is about to change."""
        if self._stale.exists():
            shutil.rmtree(self._folder)
        entry = self._entry_file(path)
        # Keep the first copy, unless a person has changed the file since: then undo goes to theirs.
        if entry.exists() and read_json(entry, FORMAT)["after"] == fingerprint(path):
            return
        fields: dict[str, Any] = {"path": self._files.shown(path), "pieces": None, "mode": None}
        if path.is_file():
            if path.stat().st_size > MAX_BYTES:
                raise RefusedError(f"{path} is over 50 MiB, too large to change and then undo.")
            fields["pieces"] = self._without_secrets(path.read_bytes())
            fields["mode"] = stat.S_IMODE(path.stat().st_mode)
        fields["before"] = fields["after"] = fingerprint(path)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_json(entry, fields, FORMAT)

    def after_write(self, path: Path) -> None:
        """Record what the agent wrote, so that a later change by a person can be detected."""
        entry = self._entry_file(path)
        write_json(entry, {**read_json(entry, FORMAT), "after": fingerprint(path)}, FORMAT)

    def restore(self) -> list[str]:
        """Put every file back, or none. Returns their names."""
        entries = [read_json(entry, FORMAT) for entry in sorted(self._folder.glob("*.json"))]
        plan = []
        for entry in entries:
            if restoration := self._plan(entry):
                plan.append(restoration)
        for path, content, mode in plan:
            if content is None:
                path.unlink()
            else:
                write_atomically(path, content, mode=mode)
        shutil.rmtree(self._folder, ignore_errors=True)
        return sorted(self._files.shown(restoration.path) for restoration in plan)

    def _plan(self, entry: dict[str, Any]) -> _Restoration | None:
        """How to restore an entry's file, or None if there is no need. Raises if it is unsafe."""
        name = entry["path"]
        try:
            path = self._files.for_writing(name)
        except RefusedError:
            raise UsageError(
                _("{path} is no longer writable. Nothing was undone.", path=name)
            ) from None
        current = fingerprint(path)
        if current == entry["before"] or entry["before"] == entry["after"]:
            return None
        if current != entry["after"]:
            raise UsageError(
                _("{path} has changed since the agent wrote it. Nothing was undone.", path=name)
            )
        if entry["pieces"] is None:
            return _Restoration(path, None, 0)
        content = self._with_secrets(entry["pieces"])
        if hashlib.sha256(content).hexdigest() != entry["before"]:
            raise UsageError(
                _("{path} held a secret whose value has changed. Nothing was undone.", path=name)
            )
        return _Restoration(path, content, entry["mode"])

    def _without_secrets(self, content: bytes) -> list[Any]:
        """Split content into pieces: plain text, and for each secret its name and its form."""
        scrubber = Scrubber(self._secrets)
        pieces: list[Any] = []
        for text, is_match in scrubber.split(content.decode(errors="surrogateescape")):
            if is_match and text in scrubber.origins:
                pieces.append(scrubber.origins[text])
            else:
                pieces.append(text)
        return pieces

    def _with_secrets(self, pieces: list[Any]) -> bytes:
        """Join the pieces again, with each secret's current value."""
        spellings = {name: dict(forms(value)) for name, value in self._secrets.items()}
        texts = []
        for piece in pieces:
            if isinstance(piece, str):
                texts.append(piece)
            else:
                name, form = piece
                texts.append(spellings.get(name, {}).get(form, ""))
        return "".join(texts).encode(errors="surrogateescape")

    def _entry_file(self, path: Path) -> Path:
        name = self._files.shown(path).encode(errors="surrogateescape")
        return self._folder / f"{hashlib.sha256(name).hexdigest()[:24]}.json"


def undoable(folder: Path) -> list[str]:
    """The names of the files that undoing the run in that folder would try to restore."""
    names = []
    for path in (folder / "undo").glob("*.json"):
        with suppress(FileNotFoundError):  # The run has just begun to change others.
            entry = read_json(path, FORMAT)
            if entry["before"] != entry["after"]:
                names.append(entry["path"])
    return sorted(names)


def fingerprint(path: Path) -> str | None:
    """A hash of the file's bytes. None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
