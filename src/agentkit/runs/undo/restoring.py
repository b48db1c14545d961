"""Putting back what a turn changed: all of it, or none."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import write_atomically
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs.undo.turns import Change, Reason, Turn, names_of, recorded_turns, turns_to_undo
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
    planner = _Planner(changes, files, secrets, _left_out_since(turns, run_folder))
    try:
        steps = planner.steps(keeps_new_files=any(turn.has_lost for turn in turns))
        _carry_out(steps)
    except OSError as error:
        raise UsageError(
            f"Undo stopped at {error.filename}: {error.strerror}. Put that right, and undo again."
        ) from None
    left_out = planner.passed_over
    for turn in turns:
        left_out |= turn.left_out()
        turn.mark_undone()
    return Undone(names_of([step.change for step in steps]), left_out)


def _left_out_since(turns: list[Turn], run_folder: Path) -> dict[str, Reason]:
    """What commands have changed unrecorded, in the oldest of the turns or after it."""
    left_out: dict[str, Reason] = {}
    for turn in dropwhile(lambda turn: turn not in turns, recorded_turns(run_folder)):
        left_out |= turn.left_out()
    return {name: why for name, why in left_out.items() if why != "changed_by_another"}


class _Planner:
    """Checks every change of a turn, before any is undone."""

    def __init__(
        self,
        changes: list[Change],
        files: FileScope,
        secrets: Mapping[str, str],
        unrecorded: Mapping[str, Reason],
    ) -> None:
        self._files = files
        self._secrets = secrets
        self._unrecorded = unrecorded
        self._changes: dict[Path, Change] = {}
        scrubber = Scrubber(secrets)
        for change in changes:
            name = scrubber.unmasked(change.path)
            self._changes[Path(os.path.normpath(files.project / name))] = change
        self.passed_over: dict[str, Reason] = {}

    def steps(self, *, keeps_new_files: bool) -> list[_Step]:
        """A step for each path that needs one, with each folder before what it holds."""
        steps = []
        for path, change in sorted(self._changes.items()):
            self._require_writable(path, change)
            current = self._current(path, change)
            if are_alike(current, change.before):
                continue
            if not (hold_the_same(current, change.after) or hold_the_same(current, change.before)):
                self.passed_over[change.path] = self._excuse_for(change)
            elif keeps_new_files and change.before is None:
                if not change.is_of_a_folder:
                    self.passed_over[change.path] = "kept"
            else:
                if current and current.kind == "folder" and not change.is_of_a_folder:
                    self._require_nothing_else_in(path, change, keeps_new_files=keeps_new_files)
                steps.append(_Step(change, path, current, self._wanted(change, current)))
        return steps

    def _excuse_for(self, change: Change) -> Reason:
        """Why a path that has changed again need not hold the rest up. Raises if it must."""
        if change.is_ignored:
            return "ignored"
        for name in (change.path, *(f"{folder}/" for folder in Path(change.path).parents)):
            if name in self._unrecorded:
                return self._unrecorded[name]
        raise _changed_since(change)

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

    def _require_nothing_else_in(
        self, folder: Path, change: Change, *, keeps_new_files: bool
    ) -> None:
        """A folder can give way to a file only if all that it holds is to go."""
        for path in folder.rglob("*"):
            if keeps_new_files or path not in self._changes:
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


def _carry_out(steps: list[_Step]) -> None:
    """Folders get their modes last, since a command may have left one read-only."""
    modes: dict[Path, int] = {}
    for step in steps:
        folder = step.path.parent
        if folder.resolve() == folder and folder.is_dir() and not os.access(folder, os.W_OK):
            modes[folder] = stat.S_IMODE(folder.stat().st_mode)
            folder.chmod(modes[folder] | stat.S_IWUSR)
    for step in reversed(steps):
        _clear(step)
    for step in steps:
        if step.wanted:
            _put_back(step.path, step.wanted)
        if step.wanted and step.wanted.kind == "folder":
            modes[step.path] = step.wanted.mode
    for folder in sorted(modes, reverse=True):
        if folder.is_dir() and not folder.is_symlink():
            folder.chmod(modes[folder])


def _clear(step: _Step) -> None:
    """Remove what is in the way. A file stays until another replaces it in one step."""
    wanted = step.wanted.kind if step.wanted else None
    if step.current is None or step.current.kind == wanted == "folder":
        return
    if step.current.kind == "folder":
        with suppress(OSError):  # It holds a person's files, or ignored ones.
            step.path.rmdir()
    elif wanted != "file":
        step.path.unlink()


def _put_back(path: Path, wanted: Snapshot) -> None:
    if path.parent.resolve() != path.parent:  # Only a forged record leads through a link.
        raise UsageError(f"{path} is behind a link, and was not restored.")
    path.parent.mkdir(parents=True, exist_ok=True)
    match wanted.kind:
        case "folder":
            path.mkdir(exist_ok=True)
        case "link":
            path.symlink_to(os.fsdecode(wanted.content))
        case _:
            write_atomically(path, wanted.content, mode=wanted.mode)
