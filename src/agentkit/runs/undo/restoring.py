"""Putting back what a turn changed: all of it, or none."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import write_atomically
from agentkit.runs.undo.turns import Change, Reason, names_of, turns_to_undo
from agentkit.runs.undo.versions import Snapshot, Version, are_alike, hold_the_same
from agentkit.spec.files import FileScope


class Undone(NamedTuple):
    """The outcome of going one turn back."""

    restored: list[str]
    left_out: dict[str, Reason]


class _Step(NamedTuple):
    """How to put one path back. With no `wanted` it did not exist before, and is removed."""

    change: Change
    path: Path
    current: Version | None
    wanted: Snapshot | None


def undo_latest(run_folder: Path, files: FileScope, secrets: Mapping[str, str]) -> Undone:
    """Restore the latest turn whose changes still stand. Raises `UsageError` if that is unsafe."""
    turns, changes = turns_to_undo(run_folder)
    steps = _Planner(changes, files, secrets).steps()
    steps.sort(key=lambda step: step.path)
    for step in reversed(steps):
        _clear(step)
    for step in steps:
        _put_back(step)
    left_out: dict[str, Reason] = {}
    for turn in turns:
        left_out |= turn.left_out()
        turn.mark_undone()
    return Undone(names_of([step.change for step in steps]), left_out)


class _Planner:
    """Checks every change of a turn, before any is undone."""

    def __init__(self, changes: list[Change], files: FileScope, secrets: Mapping[str, str]) -> None:
        self._files = files
        self._secrets = secrets
        self._changes: dict[Path, Change] = {}
        for change in changes:
            self._changes[Path(os.path.normpath(files.project / change.path))] = change

    def steps(self) -> list[_Step]:
        steps = []
        for path, change in self._changes.items():
            self._require_writable(path, change)
            current = self._current(path, change)
            if are_alike(current, change.before):
                continue
            if not (hold_the_same(current, change.after) or hold_the_same(current, change.before)):
                raise _changed_since(change)
            if change.before and current and current.kind == "folder":
                self._require_nothing_else_in(path, change)
            steps.append(_Step(change, path, current, self._wanted(change, current)))
        return steps

    def _require_writable(self, path: Path, change: Change) -> None:
        """By its name, since a link is restored as a link."""
        files = self._files
        is_inside = any(path.is_relative_to(folder) for folder in files.writable)
        if not is_inside or files.is_denied(path) or files.is_read_only(path):
            raise UsageError(
                _("{path} is no longer writable. Nothing was undone.", path=change.path)
            )

    def _current(self, path: Path, change: Change) -> Version | None:
        """What is at the path. Nothing is, if the turn made its folder a link or a file."""
        for folder in reversed(path.parents):
            if folder.is_symlink() or folder.is_file():
                if folder not in self._changes:
                    raise _changed_since(change)
                return None
        return Version.on_disk(path)

    def _require_nothing_else_in(self, folder: Path, change: Change) -> None:
        """A folder can give way to a file only if the turn made all that it holds."""
        if not all(path in self._changes for path in folder.rglob("*")):
            raise _changed_since(change)

    def _wanted(self, change: Change, current: Version | None) -> Snapshot | None:
        before = change.before
        if before is None:
            return None
        content = before.content(self._secrets)
        if content is None:
            raise UsageError(
                _(
                    "{path} held a secret whose value has changed. Nothing was undone.",
                    path=change.path,
                )
            )
        mode = before.mode
        if current and current.kind == before.kind and _was_chmodded(current, change):
            mode = current.mode
        return Snapshot(before.kind, mode or 0, content)


def _was_chmodded(current: Version, change: Change) -> bool:
    """Whether a person has given the file another mode since."""
    return bool(change.after and change.after.mode not in (None, current.mode))


def _changed_since(change: Change) -> UsageError:
    return UsageError(
        _("{path} has changed since the agent wrote it. Nothing was undone.", path=change.path)
    )


def _clear(step: _Step) -> None:
    """Remove what is in the way. A file stays until another replaces it in one step."""
    if step.current is None:
        return
    if step.current.kind == "folder":
        with suppress(OSError):  # It holds a person's files, or ignored ones.
            step.path.rmdir()
    elif not (step.wanted and step.wanted.kind == "file"):
        step.path.unlink()


def _put_back(step: _Step) -> None:
    path = step.path
    if step.wanted is None:
        return
    if path.parent.resolve() != path.parent:  # Only a forged record leads through a link.
        raise UsageError(f"{step.change.path} is behind a link, and was not restored.")
    path.parent.mkdir(parents=True, exist_ok=True)
    match step.wanted.kind:
        case "folder":
            path.mkdir(exist_ok=True)
            path.chmod(step.wanted.mode | 0o700)
        case "link":
            path.symlink_to(os.fsdecode(step.wanted.content))
        case _:
            write_atomically(path, step.wanted.content, mode=step.wanted.mode)
