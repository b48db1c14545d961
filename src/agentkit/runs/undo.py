"""Copies of the files that the latest turn changed, from which it can be undone."""

import hashlib
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentkit.errors import RefusedError, UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import read_json, write_atomically, write_json
from agentkit.project.secrets.scrub import Scrubber, forms
from agentkit.runs.record import FORMAT
from agentkit.spec.files import FileScope

MAX_BYTES = 50 * 2**20


class Undo:
    def __init__(self, folder: Path, files: FileScope, secrets: Mapping[str, str]) -> None:
        self._folder = folder / "undo"
        self._files, self._secrets = files, secrets
        self._stale = self._folder / "stale"

    def begin_turn(self) -> None:
        """The copies so far give way once this turn changes a file."""
        if self._folder.exists():
            self._stale.touch()

    def before_write(self, path: Path) -> None:
        if self._stale.exists():
            shutil.rmtree(self._folder)
        entry = self._entry(path)
        # A person's change between two of the agent's is the one to come back to.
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
        entry = self._entry(path)
        write_json(entry, {**read_json(entry, FORMAT), "after": fingerprint(path)}, FORMAT)

    def restore(self) -> list[str]:
        """Put every file back, or none. Returns their names."""
        entries = [read_json(entry, FORMAT) for entry in sorted(self._folder.glob("*.json"))]
        plan = [step for entry in entries if (step := self._plan(entry))]
        for path, content, mode in plan:
            if content is None:
                path.unlink()
            else:
                write_atomically(path, content, mode=mode)
        shutil.rmtree(self._folder, ignore_errors=True)
        return sorted(self._files.shown(path) for path, _content, _mode in plan)

    def _plan(self, entry: dict[str, Any]) -> tuple[Path, bytes | None, int] | None:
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
            return path, None, 0
        content = self._with_secrets(entry["pieces"])
        if hashlib.sha256(content).hexdigest() != entry["before"]:
            raise UsageError(
                _("{path} held a secret whose value has changed. Nothing was undone.", path=name)
            )
        return path, content, entry["mode"]

    def _without_secrets(self, content: bytes) -> list[Any]:
        """Runs of text, and in place of each secret its name and the form that it took."""
        scrubber = Scrubber(self._secrets)
        pieces = scrubber.split(content.decode(errors="surrogateescape"))
        return [scrubber.origins.get(text, text) if found else text for text, found in pieces]

    def _with_secrets(self, pieces: list[Any]) -> bytes:
        spellings = {name: dict(forms(value)) for name, value in self._secrets.items()}
        texts = (p if isinstance(p, str) else spellings.get(p[0], {}).get(p[1], "") for p in pieces)
        return "".join(texts).encode(errors="surrogateescape")

    def _entry(self, path: Path) -> Path:
        name = self._files.shown(path).encode(errors="surrogateescape")
        return self._folder / f"{hashlib.sha256(name).hexdigest()[:24]}.json"


def fingerprint(path: Path) -> str | None:
    """A hash of the file's bytes. None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
