"""What has changed beneath some folders, found without walking them again."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.folders import outermost
from agentkit.toolbox.shell.watches import Watches

Kind = Literal["file", "folder", "link", "special", "unreadable"]
Changes: TypeAlias = dict[str, Kind | None]
"""Paths that may have changed, each with what is there now. None is nothing."""


class WatchedTree:
    """The entries beneath some roots, but for those inside a denied folder or a `.git`.

    A folder is watched before it is listed, so no change falls between the two. One that cannot be
    watched is walked again each time.
    """

    def __init__(self, files: FileScope) -> None:
        self._files = files
        self._roots: list[str] = []
        self._root_ids: list[tuple[int, int] | None] = []
        self._watches: Watches | None = None
        self._listings: dict[str, set[str]] = {}
        """For each folder that has been entered, the paths of its entries."""
        self._unwatched: set[str] = set()

    def watch(self, folders: Iterable[Path]) -> None:
        """Set the roots."""
        roots = [str(folder) for folder in outermost(folders)]
        if roots != self._roots:
            self._roots = roots
            self.close()

    @contextmanager
    def looking(self) -> Iterator[Changes]:
        """What has changed since the last look. At first, or after a failure, it is everything."""
        try:
            yield self._changes()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._watches:
            self._watches.close()
        self._watches = None

    def _changes(self) -> Changes:
        root_ids = [_identity(root) for root in self._roots]
        stale = None
        if self._watches and root_ids == self._root_ids:
            stale = self._watches.changed()
        self._root_ids = root_ids
        if stale is None:
            return self._walk_everything()
        stale |= self._unwatched
        changes: Changes = {}
        for path in stale:  # All before any is entered, since a moved folder keeps its watch.
            self._forget(path, changes)
        for path in sorted(stale):
            self._look_at(path, changes)
        return changes

    def _walk_everything(self) -> Changes:
        changes: Changes = dict.fromkeys(self._listings)
        for entries in self._listings.values():
            changes.update(dict.fromkeys(entries))
        self.close()
        self._watches = Watches()
        self._listings = {}
        self._unwatched = set()
        for root in self._roots:
            self._look_at(root, changes)
        return changes

    def _forget(self, path: str, changes: Changes) -> None:
        assert self._watches
        self._listings.get(_parent(path), set()).discard(path)
        pending = [path]
        while pending:
            path = pending.pop()
            changes[path] = None
            self._unwatched.discard(path)
            self._watches.remove(path)
            pending += self._listings.pop(path, ())

    def _look_at(self, path: str, changes: Changes) -> None:
        siblings = self._listings.get(_parent(path))
        if siblings is None and path not in self._roots:
            return  # Its folder has gone.
        if changes.get(path):
            return  # It was met when its folder was listed.
        kind = _kind_at(path)
        changes[path] = kind
        if kind and siblings is not None:
            siblings.add(path)
        pending = [path] if kind == "folder" else []
        while pending:
            pending += self._enter(pending.pop(), changes)

    def _enter(self, folder: str, changes: Changes) -> list[str]:
        """List one folder, and return the folders in it."""
        assert self._watches
        if folder.lower().endswith("/.git") or self._files.is_denied(folder):
            return []
        if not self._watches.add(folder):
            self._unwatched.add(folder)
        try:
            os.lstat(f"{folder}/.")  # One that can be listed may still not be entered.
            with os.scandir(folder) as listing:
                entries = {entry.path: _kind_of(entry) for entry in listing}
        except (FileNotFoundError, NotADirectoryError):
            entries = {}
        except OSError:
            changes[folder] = "unreadable"
            return []
        changes.update(entries)
        self._listings[folder] = set(entries)
        return [path for path, kind in entries.items() if kind == "folder"]


def _parent(path: str) -> str:
    return os.path.dirname(path)  # noqa: PTH120 (this is asked of every file)


def _identity(path: str) -> tuple[int, int] | None:
    try:
        facts = os.lstat(path)
    except OSError:
        return None
    return facts.st_dev, facts.st_ino


def _kind_of(entry: os.DirEntry[str]) -> Kind:
    if entry.is_file(follow_symlinks=False):
        return "file"
    if entry.is_dir(follow_symlinks=False):
        return "folder"
    return "link" if entry.is_symlink() else "special"


def _kind_at(path: str) -> Kind | None:
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return "unreadable"
    if stat.S_ISREG(mode):
        return "file"
    if stat.S_ISDIR(mode):
        return "folder"
    return "link" if stat.S_ISLNK(mode) else "special"
