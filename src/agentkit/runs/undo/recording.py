"""Recording what the turn under way changes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from agentkit.errors import RefusedError
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs.undo.turns import Change, Reason, Turn, recorded_turns, turn_after
from agentkit.runs.undo.versions import (
    Snapshot,
    TooLargeError,
    Version,
    hold_the_same,
    take_snapshot,
)
from agentkit.spec.files import FileScope

MAX_BYTES = 50 * 2**20


class UndoLog:
    """Writes a run's `undo/` folder, for the file tools and for Bash."""

    def __init__(self, run_folder: Path, files: FileScope, secrets: Mapping[str, str]) -> None:
        self._run_folder = run_folder
        self._files = files
        self._secrets = secrets
        self._stale = run_folder / "undo/stale"
        """Marks the latest recorded turn as over. It is a file, since a turn outlives a park."""
        self._turn: Turn | None = None
        self.edited: set[str] = set()
        """The paths that the file tools have changed in this session."""

    def begin_turn(self) -> None:
        """Have the next change recorded as the first of a new turn."""
        self._turn = None
        if self._stale.parent.exists():
            self._stale.touch()

    def before_write(self, path: Path) -> None:
        """Save a copy of a file that a tool is about to change, and note its missing folders."""
        try:
            version = self._version(take_snapshot(path, MAX_BYTES))
        except TooLargeError:
            raise RefusedError(
                f"{path} is over 50 MiB, too large to change and then undo."
            ) from None
        self.edited.add(str(path))
        self._save(Change(self._name(path), version, version), durably=True)
        for folder in self._folders_above(path):
            if not folder.exists():
                self._save(Change(self._name(folder), None, None), durably=False)

    def after_write(self, path: Path) -> None:
        """Record what the tool wrote, so that a later change by a person can be detected."""
        turn = self._current_turn()
        for written in (path, *self._folders_above(path)):
            if noted := turn.find(self._name(written)):
                change = Change(noted.path, noted.before, self._version_at(written))
                turn.save(change, durably=True)

    def record(
        self,
        path: Path,
        before: Snapshot | None,
        after: Snapshot | None,
        *,
        is_ignored: bool = False,
    ) -> None:
        """Record a change that a command has made."""
        change = Change(self._name(path), self._version(before), self._version(after), is_ignored)
        self._save(change, durably=False)

    def leave_out(self, paths: Mapping[str, Reason], *, has_lost: bool) -> None:
        """Note the paths that a command has changed, and that cannot be restored."""
        if paths:
            self._current_turn().leave_out({self._scrubber(name): paths[name] for name in paths})
        if has_lost:
            self._current_turn().mark_lost()

    def _save(self, change: Change, *, durably: bool) -> None:
        """Join a change to the turn's earlier ones, unless a person's has come between them."""
        turn = self._current_turn()
        earlier = turn.find(change.path)
        if earlier and not earlier.is_empty:
            # A file tool's change is seen twice, if a command ran meanwhile.
            if any(hold_the_same(change.before, seen) for seen in (earlier.before, earlier.after)):
                change = replace(change, before=earlier.before)
            else:
                turn.leave_out({change.path: "changed_by_another"})
        turn.save(change, durably=durably)

    def _name(self, path: Path) -> str:
        return self._scrubber(self._files.shown(path))

    def _current_turn(self) -> Turn:
        if self._turn is None:
            turns = recorded_turns(self._run_folder)
            latest = turns[-1] if turns else None
            if latest and not (self._stale.exists() or latest.is_undone):
                self._turn = latest
            else:
                self._turn = turn_after(latest, self._run_folder)
                self._stale.unlink(missing_ok=True)
        return self._turn

    def _folders_above(self, path: Path) -> list[Path]:
        """Those between a path and its writable folder."""
        writable = self._files.writable
        return [folder for folder in path.parents if set(folder.parents).intersection(writable)]

    def _version_at(self, path: Path) -> Version | None:
        with suppress(TooLargeError):
            return self._version(take_snapshot(path, MAX_BYTES))
        return Version.on_disk(path)

    def _version(self, snapshot: Snapshot | None) -> Version | None:
        if snapshot is None:
            return None
        return Version.of(snapshot, self._scrubber)

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self._secrets)
