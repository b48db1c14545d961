"""The format of `undo/`: a numbered folder for each turn, with a JSON entry for each path.

Format 1 kept only one turn, with its entries in `undo/` itself. That is read as the first turn.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import read_json, rewrite_json, write_json
from agentkit.runs.undo.versions import Version, are_alike

FORMAT = 2

Reason = Literal["ignored", "too_large", "no_room", "unreadable", "changed_by_another", "kept"]
"""Why a change is left out."""

_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Change:
    """What one turn did to one path. None stands for no such path."""

    path: str
    """With secrets masked."""
    before: Version | None
    after: Version | None
    is_ignored: bool = False
    """An ignored file that was removed. If it is made again, that does not hold undo up."""

    @property
    def is_empty(self) -> bool:
        return are_alike(self.before, self.after)

    @property
    def is_of_a_folder(self) -> bool:
        return all(version.kind == "folder" for version in (self.before, self.after) if version)


@dataclass(frozen=True)
class Turn:
    """The record of one turn. Its folder is made when the first thing is saved."""

    folder: Path

    @property
    def is_undone(self) -> bool:
        return (self.folder / "undone").exists()

    def mark_undone(self) -> None:
        """Its entries stay, so that what was undone can still be seen."""
        (self.folder / "undone").touch()

    @property
    def has_lost(self) -> bool:
        """Whether it removed something of which there is no copy, perhaps by moving it."""
        return (self.folder / "lost").exists()

    def mark_lost(self) -> None:
        (self.folder / "lost").touch()

    def changes(self) -> list[Change]:
        """By path."""
        changes = [_read_change(entry) for entry in self.folder.glob("*.json")]
        changes.sort(key=lambda change: change.path)
        return [change for change in changes if not change.is_empty]

    def find(self, path: str) -> Change | None:
        entry = self._entry_file(path)
        return _read_change(entry) if entry.exists() else None

    def save(self, change: Change, *, durably: bool) -> None:
        self._make_folder()
        file = self._entry_file(change.path)
        if durably:  # Its folder is not synced as well: this comes with every edit.
            rewrite_json(file, asdict(change), FORMAT)
        else:
            write_json(file, asdict(change), FORMAT, durably=False)

    def left_out(self) -> dict[str, Reason]:
        """The paths whose changes were not recorded, each with why."""
        path = self.folder / "left-out"
        if not path.exists():
            return {}
        return dict(read_json(path, FORMAT).get("paths", {}))

    def leave_out(self, paths: Mapping[str, Reason]) -> None:
        self._make_folder()
        fields = {"paths": {**self.left_out(), **paths}}
        write_json(self.folder / "left-out", fields, FORMAT, durably=False)

    def _make_folder(self) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)

    def _entry_file(self, path: str) -> Path:
        name = path.encode(errors="surrogateescape")
        return self.folder / f"{hashlib.sha256(name).hexdigest()[:24]}.json"


def recorded_turns(run_folder: Path) -> list[Turn]:
    """The turns that changed or left out anything, oldest first."""
    undo = run_folder / "undo"
    numbered = [folder for folder in undo.glob("*") if folder.name.isdecimal()]
    numbered.sort(key=lambda folder: int(folder.name))
    turns = [Turn(folder) for folder in numbered]
    if any(undo.glob("*.json")):
        turns.insert(0, Turn(undo))
    return turns


def turn_after(latest: Turn | None, run_folder: Path) -> Turn:
    number = 1
    if latest and latest.folder.name.isdecimal():
        number += int(latest.folder.name)
    return Turn(run_folder / "undo" / str(number))


def turns_to_undo(run_folder: Path) -> tuple[list[Turn], list[Change]]:
    """The latest changes that still stand, with their turn and any later ones, newest first."""
    turns = []
    for turn in reversed(recorded_turns(run_folder)):
        if turn.is_undone:
            continue
        turns.append(turn)
        if changes := turn.changes():
            return turns, changes
    return turns, []


def undoable(run_folder: Path) -> list[str]:
    """The names of what undoing the run in that folder would try to restore."""
    _turns, changes = turns_to_undo(run_folder)
    return names_of(changes)


def names_of(changes: list[Change]) -> list[str]:
    """The changed paths, for a person. A folder is named only if nothing in it is."""
    parents = {str(Path(change.path).parent) for change in changes}
    names = []
    for change in changes:
        if not change.is_of_a_folder:
            names.append(change.path)
        elif change.path not in parents:
            names.append(f"{change.path}/")
    return names


def describe_left_out(left_out: Mapping[str, Reason]) -> list[str]:
    """A sentence for each reason, with the first few of its paths."""
    sentences = []
    for reason in sorted(set(left_out.values())):
        paths = sorted(path for path in left_out if left_out[path] == reason)
        names = ", ".join(paths[:_NAMES_SHOWN])
        if len(paths) > _NAMES_SHOWN:
            names += f", … ({len(paths)})"
        sentences.append(_sentence(reason, names))
    return sentences


def _sentence(reason: Reason, names: str) -> str:
    match reason:
        case "ignored":
            return _("Left out, as ignored: {names}", names=names)
        case "too_large":
            return _("Left out, as over 10 MiB: {names}", names=names)
        case "no_room":
            return _("Left out, as there was no room for a copy: {names}", names=names)
        case "kept":
            return _("Kept, as they may hold something that was left out: {names}", names=names)
        case "changed_by_another":
            return _("Left out: what came before someone else changed {names}", names=names)
    return _("Left out, as unreadable: {names}", names=names)


def _read_change(entry: Path) -> Change:
    fields = read_json(entry, FORMAT)
    try:
        if "pieces" in fields:
            return _from_format_1(fields)
        before = fields["before"] and Version(**fields["before"])
        after = fields["after"] and Version(**fields["after"])
        return Change(fields["path"], before, after, fields.get("is_ignored", False))
    except (KeyError, TypeError):
        raise UsageError(f"{entry} is damaged. Restore it from a backup, or remove it.") from None


def _from_format_1(fields: dict[str, Any]) -> Change:
    """That format had only files, and of the later version only the digest."""
    before = None
    after = None
    if fields["before"]:
        before = Version("file", fields["mode"], fields["before"], fields["pieces"])
    if fields["after"]:
        after = Version("file", None, fields["after"])
    return Change(fields["path"], before, after)
