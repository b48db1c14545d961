"""Finding a denied file's content under other names.

The host judges paths, but history keeps a file under each name that it ever had.
"""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from agentkit_review.changes import (
    FIND_ORIGINS,
    Change,
    Version,
    changes_by,
    changes_in,
    hash_files,
    versions_in,
)
from agentkit_review.git import Git
from agentkit_review.revisions import compare

# An ignored folder can hold gigabytes, and git is unlikely ever to have seen them.
_MAX_UNTRACKED_FILES = 500
_MAX_UNTRACKED_BYTES = 2**20


class Lineage:
    """Tracks which paths and blobs hold a denied file's content, through renames and copies.

    There is one for each session. Commits never change, so what it has learnt only grows.
    """

    def __init__(self, is_denied: Callable[[Path], bool], depth: int) -> None:
        self._is_denied = is_denied
        self._depth = depth
        self._scanned_commits: dict[str, str] = {}
        """By commit id, that id and its first parent's, as `changes_by` takes them."""
        self._commits_by_path: defaultdict[str, set[str]] = defaultdict(set)
        """The commits that added or deleted a path, so content may have moved to or from it."""
        self._traced_commits: set[str] = set()
        """Those that have been searched for renames and copies."""
        self._moves: set[Change] = set()
        """The renames and copies that have been found."""
        self._hidden_paths: set[str] = set()
        self._hidden_blobs: set[str] = set()

    def hidden(self, git: Git, commits: Iterable[str], versions: set[Version]) -> set[Version]:
        """Those of the versions that hold what a denied file holds, or once held."""
        empty_blob = git.run("hash-object", "--stdin").strip()
        self._scan_history(git, commits)
        untracked = list(self._untracked_denied_files(git))
        self._hidden_blobs.update(hash_files(git, untracked).values())
        staged = changes_in(git, compare(git, "", staged=True))
        self._record(git, staged)
        if self._hidden_paths:  # Most repositories never held a denied file, and tracing is slow.
            paths = {version.path for version in versions}
            self._trace_moves(git, self._hidden_paths | paths, empty_blob)
        # An empty file, like a missing one, has nothing to give away and resembles any other.
        missing_blob = "0" * len(empty_blob)
        blank = {empty_blob, missing_blob}
        self._propagate([move for move in self._moves if move.old.blob not in blank])
        self._hidden_blobs -= blank
        return {version for version in versions if self._is_hidden(version)}

    def _is_hidden(self, version: Version) -> bool:
        return version.path in self._hidden_paths or version.blob in self._hidden_blobs

    def _scan_history(self, git: Git, tips: Iterable[str]) -> None:
        """Record what each new commit changed, going back from every ref and from `tips`."""
        new_commits: dict[str, str] = {}
        # Two listings, so that a busy repository cannot crowd out the past of an old revision.
        for start in (["--all"], list(tips)):
            listed = git.run("rev-list", "--parents", f"--max-count={self._depth}", *start, "--")
            for line in listed.splitlines():
                commit, *parents = line.split()
                if commit not in self._scanned_commits:
                    new_commits[commit] = " ".join([commit, *parents[:1]])
        self._record(git, list(changes_by(git, new_commits.values(), "--no-renames")))
        self._scanned_commits |= new_commits

    def _record(self, git: Git, changes: list[Change]) -> None:
        """Hide the denied paths in some changes, and their blobs. Note what may be a move."""
        versions = versions_in(changes)
        paths = {version.path for version in versions}
        denied = {path for path in paths if self._is_denied(git.root / path)}
        self._hidden_paths |= denied
        for version in versions:
            if version.path in denied:
                self._hidden_blobs.add(version.blob)
        for change in changes:
            if change.status in "RC":
                self._moves.add(change)
            elif change.commit and change.status in "AD":
                self._commits_by_path[change.new.path].add(change.commit)

    def _trace_moves(self, git: Git, paths: set[str], empty_blob: str) -> None:
        """Follow each path back through renames and copies, as `git log --follow` does for one."""
        seen: set[str] = set()
        while paths:
            seen |= paths
            commits = self._commits_to_trace(paths)
            with_parents = [self._scanned_commits[commit] for commit in commits]
            for change in changes_by(git, with_parents, *FIND_ORIGINS):
                if change.status in "RC" and change.old.blob != empty_blob:
                    self._moves.add(change)
            self._traced_commits |= commits
            paths = self._origins_of(paths) - seen

    def _origins_of(self, paths: set[str]) -> set[str]:
        """The paths that these are known to have been renamed or copied from."""
        origins = set()
        for move in self._moves:
            if move.new.path in paths:
                origins.add(move.old.path)
        return origins

    def _commits_to_trace(self, paths: set[str]) -> set[str]:
        """The scanned commits that added or deleted one of the paths, and are not yet traced."""
        commits: set[str] = set()
        for path in paths:
            commits.update(self._commits_by_path.get(path, ()))
        commits -= self._traced_commits
        return commits & self._scanned_commits.keys()

    def _propagate(self, moves: list[Change]) -> None:
        """Hide whatever a move connects to a hidden path, until that hides nothing more."""
        while True:
            count_before = self._hidden_count()
            for move in moves:
                self._hide_across(move)
            if self._hidden_count() == count_before:
                return

    def _hide_across(self, move: Change) -> None:
        if move.old.path in self._hidden_paths:
            self._hidden_paths.add(move.new.path)
        if move.new.path in self._hidden_paths:
            self._hidden_blobs |= {move.old.blob, move.new.blob}
            # The source of a copy has a life of its own, so only that version is hidden.
            if move.status == "R":
                self._hidden_paths.add(move.old.path)

    def _hidden_count(self) -> int:
        return len(self._hidden_paths) + len(self._hidden_blobs)

    def _untracked_denied_files(self, git: Git) -> Iterator[str]:
        """Denied files whose content git lacks. A plain `mv` to one looks like a deletion."""
        listing = ("ls-files", "-z", "--others", "--exclude-standard")
        names = git.run(*listing) + git.run(*listing, "--ignored", "--directory")
        for name in names.split("\0"):
            if not name:
                continue
            path = git.root / name
            # The host keeps copies of ordinary files in its own folder.
            if ".agentkit" in path.relative_to(git.root).parts or not self._is_denied(path):
                continue
            files = islice(path.rglob("*"), _MAX_UNTRACKED_FILES) if path.is_dir() else [path]
            for file in files:
                if _can_hash(file):
                    yield str(file)


def _can_hash(file: Path) -> bool:
    """Whether it is a regular file that is small and readable."""
    try:
        status = file.lstat()
    except OSError:
        return False
    is_small = status.st_size <= _MAX_UNTRACKED_BYTES
    return stat.S_ISREG(status.st_mode) and is_small and os.access(file, os.R_OK)
