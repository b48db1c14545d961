"""Finding a denied file's content under other names.

The host judges paths, but history keeps a file under each name that it ever had.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentkit_review.changes import (
    FIND_ORIGINS,
    Change,
    Version,
    changes_by,
    changes_in,
    hash_files,
)
from agentkit_review.git import Git
from agentkit_review.revisions import compare

# An ignored folder can hold gigabytes, and git is unlikely ever to have seen them.
_MAX_LOOSE_FILES = 500
_MAX_LOOSE_BYTES = 2**20


class Lineage:
    """What one session has learnt of the history. Commits never change, so it only grows."""

    def __init__(self, is_denied: Callable[[Path], bool], depth: int) -> None:
        self._is_denied = is_denied
        self._depth = depth
        self._commits: dict[str, str] = {}
        self._arrivals: defaultdict[str, set[str]] = defaultdict(set)
        """By path, the commits in which content may have moved to or from it."""
        self._traced: set[str] = set()
        self._moves: set[Change] = set()
        self._paths: set[str] = set()
        self._blobs: set[str] = set()

    def hidden(self, git: Git, commits: Iterable[str], versions: set[Version]) -> set[Version]:
        """Those of the versions that hold what a denied file holds, or once held."""
        empty = git.run("hash-object", "--stdin").strip()
        self._scan(git, commits)
        self._blobs.update(hash_files(git, list(self._loose_files(git))).values())
        staged = changes_in(git, compare(git, "", staged=True))
        self._note(git, staged)
        if self._paths:  # Most repositories never held a denied file, and tracing is slow.
            self._trace(git, self._paths | {version.path for version in versions}, empty)
        # An empty file, like a missing one, has nothing to give away and resembles any other.
        blank = {empty, "0" * len(empty)}
        self._spread([move for move in self._moves if move.old.blob not in blank])
        self._blobs -= blank
        return {version for version in versions if self._holds(version)}

    def _holds(self, version: Version) -> bool:
        return version.path in self._paths or version.blob in self._blobs

    def _scan(self, git: Git, tips: Iterable[str]) -> None:
        new: dict[str, str] = {}
        # Apart, so that a busy repository cannot crowd out the past of an old revision.
        for start in (["--all"], list(tips)):
            listed = git.run("rev-list", "--parents", f"--max-count={self._depth}", *start, "--")
            for ids in map(str.split, listed.splitlines()):
                if ids[0] not in self._commits:
                    new[ids[0]] = " ".join(ids[:2])
        self._note(git, list(changes_by(git, new.values(), "--no-renames")))
        self._commits |= new

    def _note(self, git: Git, changes: list[Change]) -> None:
        sides = {side for change in changes for side in (change.old, change.new)}
        denied = {path for path in {s.path for s in sides} if self._is_denied(git.root / path)}
        self._paths |= denied
        self._blobs |= {side.blob for side in sides if side.path in denied}
        for change in changes:
            if change.status in "RC":
                self._moves.add(change)
            elif change.commit and change.status in "AD":
                self._arrivals[change.new.path].add(change.commit)

    def _trace(self, git: Git, paths: set[str], empty: str) -> None:
        """Follow each path back through renames and copies, as `git log --follow` does for one."""
        seen: set[str] = set()
        while paths:
            seen |= paths
            commits = {c for path in paths for c in self._arrivals.get(path, ())} - self._traced
            commits &= self._commits.keys()
            found = changes_by(git, (self._commits[c] for c in commits), *FIND_ORIGINS)
            self._moves |= {c for c in found if c.status in "RC" and c.old.blob != empty}
            self._traced |= commits
            paths = {move.old.path for move in self._moves if move.new.path in paths} - seen

    def _spread(self, moves: list[Change]) -> None:
        size = -1
        while size != (size := len(self._paths) + len(self._blobs)):
            for move in moves:
                if move.old.path in self._paths:
                    self._paths.add(move.new.path)
                if move.new.path in self._paths:
                    self._blobs |= {move.old.blob, move.new.blob}
                    # The source of a copy has a life of its own, so only that version is hidden.
                    if move.status == "R":
                        self._paths.add(move.old.path)

    def _loose_files(self, git: Git) -> Iterator[str]:
        """Denied files whose content git lacks: a plain `mv` to one looks like a deletion."""
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        names = git.run(*listing) + git.run(*listing, "--ignored", "--directory")
        for path in (git.root / name for name in names.split("\0") if name):
            # The host keeps copies of ordinary files in its own folder.
            if ".agentkit" in path.relative_to(git.root).parts or not self._is_denied(path):
                continue
            for file in islice(path.rglob("*"), _MAX_LOOSE_FILES) if path.is_dir() else [path]:
                with suppress(OSError):
                    status = file.lstat()
                    small = stat.S_ISREG(status.st_mode) and status.st_size <= _MAX_LOOSE_BYTES
                    if small and os.access(file, os.R_OK):
                        yield str(file)
