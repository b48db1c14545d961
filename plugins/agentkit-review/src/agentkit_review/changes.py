"""Which files differ, read from git's raw format, in which file names are unambiguous."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agentkit_review.git import Git, batches
from agentkit_review.revisions import Comparison

RAW = ("--raw", "-z", "--no-abbrev")
# Detect renames and copies, from any file and with no limit on their number.
FIND_ORIGINS = ("-B", "-C", "--find-copies-harder", "-l0")
# To learn whether a submodule is dirty, git would run inside it, under the submodule's own config.
# The programs that this config names have not been disabled.
SKIP_SUBMODULES = "--ignore-submodules=dirty"

LINK_MODE = "120000"


@dataclass(frozen=True)
class Version:
    """One side of a change. The path starts at the repository's root."""

    path: str
    blob: str
    mode: str = ""

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file: not a link or a submodule, and not missing."""
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == LINK_MODE


@dataclass(frozen=True)
class Change:
    """How one file differs between two states of the repository."""

    status: str
    """Git's letter for it, such as A (added), D (deleted), R (renamed) or C (copied)."""
    old: Version
    new: Version
    commit: str = ""

    @property
    def paths(self) -> tuple[str, ...]:
        """The paths that it alters. A copy leaves its source alone."""
        if self.status == "R":
            return (self.old.path, self.new.path)
        return (self.new.path,)


def changes_in(git: Git, comparison: Comparison) -> list[Change]:
    """The changes in the whole repository. A narrower diff would miss where a file came from."""
    raw = git.run(*comparison.command, *RAW, *FIND_ORIGINS, SKIP_SUBMODULES, "--")
    changes = list(_parse_raw(raw))
    if comparison.working_tree:
        changes = _with_working_blobs(git, changes)
    return [change for change in changes if change.old != change.new]


def addition_of(git: Git, untracked: str) -> Change:
    """An untracked file as the change that would add it, with no blob id."""
    mode = LINK_MODE if (git.root / untracked).is_symlink() else "100644"
    return Change("A", Version(untracked, ""), Version(untracked, "", mode))


def versions_in(changes: Iterable[Change]) -> set[Version]:
    """Both sides of every change."""
    versions: set[Version] = set()
    for change in changes:
        versions.update((change.old, change.new))
    return versions


def paths_in(changes: Iterable[Change]) -> Iterator[str]:
    """The paths that the changes alter, in order. One may come twice."""
    for change in changes:
        yield from change.paths


def changes_by(git: Git, commits: Iterable[str], *options: str) -> Iterator[Change]:
    """The changes that commits made. Give each as its id, a space, and its first parent's id."""
    lines = "".join(f"{commit}\n" for commit in commits)
    raw = git.run("diff-tree", "--stdin", "--root", "-r", *RAW, *options, stdin=lines)
    return _parse_raw(raw)


def hash_files(git: Git, paths: Sequence[str]) -> dict[str, str]:
    """The blob id that each working file would get."""
    blobs = []
    for batch in batches(paths):
        blobs += git.run("hash-object", "--", *batch).split()
    return dict(zip(paths, blobs, strict=True))


def _with_working_blobs(git: Git, changes: list[Change]) -> list[Change]:
    """Fill in the blob ids of working files.

    Git gives no id for a working file whose timestamp moved, whether or not its content did.
    """
    unhashed = []
    for change in changes:
        if _is_unhashed_file(change.new):
            unhashed.append(change.new.path)
    blobs = hash_files(git, unhashed)
    filled = []
    for change in changes:
        blob = blobs.get(change.new.path, change.new.blob)
        new = replace(change.new, blob=blob)
        filled.append(replace(change, new=new))
    return filled


def _is_unhashed_file(version: Version) -> bool:
    """Whether it is a regular file with an id of all zeros."""
    return version.is_file and not version.blob.strip("0")


def _parse_raw(raw: str) -> Iterator[Change]:
    """Parse `--raw -z` output.

    A change is a field that starts with a colon, and then its path, or two for a rename or a copy.
    Any other field is the id of the commit whose changes follow.
    """
    fields = iter(raw.split("\0"))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, new_mode, old_blob, new_blob, status = field[1:].split()
        letter = status[0]  # A similarity score may follow.
        old_path = next(fields)
        new_path = next(fields) if letter in "RC" else old_path
        old = Version(old_path, old_blob, old_mode)
        new = Version(new_path, new_blob, new_mode)
        yield Change(letter, old, new, commit)
