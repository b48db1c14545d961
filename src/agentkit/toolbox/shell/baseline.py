"""What the writable folders held before a command, so that its changes can be undone."""

import os
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from agentkit.runs.undo.recording import UndoLog
from agentkit.runs.undo.turns import Reason
from agentkit.runs.undo.versions import Kind, Snapshot, TooLargeError, take_snapshot
from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.folders import as_prefix
from agentkit.toolbox.shell.ignoring import Ignored
from agentkit.toolbox.shell.tree import Changes

MAX_FILE_BYTES = 10 * 2**20
MAX_TOTAL_BYTES = 2**30

_MAX_IGNORED_BYTES = 2**16
# A file that changed more lately than this could change again with the same times.
_CLOCK_STEP_NANOSECONDS = 2 * 10**9

_Stamp = tuple[int, int, int]


class _Copy(NamedTuple):
    """A snapshot whose content is in the spool."""

    kind: Kind
    mode: int
    offset: int
    size: int
    stamp: _Stamp | None


class _NoCopy(NamedTuple):
    """A path that exists, with why it was not copied."""

    reason: Reason
    stamp: _Stamp | None = None
    folder: str | None = None
    """The ignored folder that it is, or is in."""
    can_be_made_again: bool = False


# Their stamps never change, so only their coming and going counts. Without a sandbox, a command
# can move one, and undo must not then take it for new.
_CLOSED = _NoCopy("unreadable", (0, 0, 0))
_GUARDED = _NoCopy("unreadable", (0, 0, 1))


class Baseline:
    """A copy of each writable file, taken before the first command and kept up to date.

    The copies are not scrubbed. They are in one file with no name, which goes with the process.
    Only what a command changes reaches the run's folder, and then without its secrets.
    """

    def __init__(self, files: FileScope, undo: UndoLog) -> None:
        self._files = files
        self._undo = undo
        self._writable = tuple(map(as_prefix, files.writable))
        self._known: dict[str, _Copy | _NoCopy] = {}
        self._spool = tempfile.TemporaryFile(dir=files.run_files.parent, buffering=0)  # noqa: SIM115
        self._spooled = 0

    def update(self, changes: Changes) -> None:
        """Take in changes that no command made."""
        ignored = Ignored(self._files)
        for path in self._writable_among(changes):
            self._renew(path, changes, ignored)

    def record(self, changes: Changes) -> None:
        """Take in a command's changes, and write them to the undo log."""
        ignored = Ignored(self._files)
        closed = self._closed_folders(changes)
        left_out: dict[str, Reason] = {}
        has_lost = False
        for path in self._writable_among(changes):
            before = self._known.get(path)
            after = self._renew(path, changes, ignored)
            if _is_unchanged(before, after) or after is _GUARDED:
                continue
            if path.startswith(closed):  # It has only come into sight, or gone out of it.
                left_out[self._files.shown(path)] = "unreadable"
            elif isinstance(before, _NoCopy):
                left_out[self._name(path, before)] = before.reason
                has_lost |= after is None and not before.can_be_made_again
            elif isinstance(after, _NoCopy):
                left_out[self._name(path, after)] = after.reason
            elif not self._is_ignored_file(path, before or after, ignored):
                self._undo.record(Path(path), self._snapshot(before), self._snapshot(after))
            elif after is None:  # It may be somebody's only copy, which git could not bring back.
                self._undo.record(Path(path), self._snapshot(before), None, is_ignored=True)
            else:
                left_out[self._files.shown(path)] = "ignored"
        self._undo.leave_out(left_out, has_lost=has_lost)

    def close(self) -> None:
        self._spool.close()

    def _writable_among(self, changes: Changes) -> list[str]:
        return [path for path in changes if path.startswith(self._writable)]

    def _closed_folders(self, changes: Changes) -> tuple[str, ...]:
        """Those that could not be entered before the command, or cannot be now."""
        folders = []
        for path, kind in changes.items():
            if kind == "unreadable" or self._known.get(path) is _CLOSED:
                folders.append(f"{path}/")
        return tuple(folders)

    def _renew(self, path: str, changes: Changes, ignored: Ignored) -> _Copy | _NoCopy | None:
        """Bring what is known of a path up to date, and return that."""
        earlier = self._known.pop(path, None)
        if changes[path] in (None, "special"):
            return None
        current: _Copy | _NoCopy | None
        folder = ignored.outermost_folder(_folder_of(path, changes))
        if folder and path not in self._undo.edited:
            current = _NoCopy("ignored", None, folder, ignored.can_be_made_again(folder))
        elif changes[path] == "unreadable":
            current = _CLOSED
        elif self._files.is_denied(path) or self._files.is_read_only(path):
            current = _GUARDED
        else:
            current = self._copy(path, earlier, ignored)
        if current:
            self._known[path] = current
        return current

    def _copy(
        self, path: str, earlier: _Copy | _NoCopy | None, ignored: Ignored
    ) -> _Copy | _NoCopy | None:
        stamp = None
        try:
            facts = os.lstat(path)
            stamp = _stamp(facts)
            if earlier and stamp and earlier.stamp == stamp:
                return earlier
            is_small = facts.st_size <= _MAX_IGNORED_BYTES
            if not (is_small or path in self._undo.edited) and ignored.has_file(path):
                return _NoCopy("ignored", stamp)
            if self._spooled >= MAX_TOTAL_BYTES:
                return _NoCopy("no_room", stamp)
            snapshot = take_snapshot(path, MAX_FILE_BYTES)
        except TooLargeError:
            return _NoCopy("too_large", stamp)
        except FileNotFoundError:
            return None
        except OSError:
            return _NoCopy("unreadable", stamp)
        if snapshot is None:
            return None
        if isinstance(earlier, _Copy) and self._snapshot(earlier) == snapshot:
            return earlier._replace(stamp=stamp)
        return self._add_to_spool(snapshot, stamp)

    def _add_to_spool(self, snapshot: Snapshot, stamp: _Stamp | None) -> _Copy | _NoCopy:
        copy = _Copy(snapshot.kind, snapshot.mode, self._spooled, len(snapshot.content), stamp)
        try:
            written = os.pwrite(self._spool.fileno(), snapshot.content, copy.offset)
        except OSError:
            written = -1
        if written != copy.size:  # The disk is full.
            return _NoCopy("no_room", stamp)
        self._spooled += copy.size
        return copy

    def _snapshot(self, copy: _Copy | None) -> Snapshot | None:
        if copy is None:
            return None
        return Snapshot(
            copy.kind, copy.mode, os.pread(self._spool.fileno(), copy.size, copy.offset)
        )

    def _is_ignored_file(self, path: str, copy: _Copy | None, ignored: Ignored) -> bool:
        """Asked only of a file that has changed, since it costs more than a small copy does."""
        is_file = copy is not None and copy.kind != "folder"
        return is_file and path not in self._undo.edited and ignored.has_file(path)

    def _name(self, path: str, entry: _NoCopy) -> str:
        """What to call a path that is left out. An ignored folder stands for all that it holds."""
        if entry.folder and entry.folder.endswith("/__pycache__"):  # There is one in each package.
            return "__pycache__/"
        if entry.folder:
            return f"{self._files.shown(entry.folder)}/"
        return self._files.shown(path)


def _folder_of(path: str, changes: Changes) -> str:
    return path if changes[path] == "folder" else path.rpartition("/")[0]


def _stamp(facts: os.stat_result) -> _Stamp | None:
    """What changes whenever the file does. None if it is too soon to rely on that."""
    is_large = facts.st_size > MAX_FILE_BYTES  # It is only named, so a near miss costs nothing.
    if not is_large and time.time_ns() - facts.st_ctime_ns < _CLOCK_STEP_NANOSECONDS:
        return None
    return facts.st_ino, facts.st_size, facts.st_ctime_ns


def _is_unchanged(before: _Copy | _NoCopy | None, after: _Copy | _NoCopy | None) -> bool:
    if isinstance(before, _Copy) and isinstance(after, _Copy):
        return before._replace(stamp=None) == after._replace(stamp=None)
    if before is None or after is None:
        return before is after
    return before.stamp is not None and before.stamp == after.stamp
