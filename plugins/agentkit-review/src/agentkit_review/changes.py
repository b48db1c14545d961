"""Which files differ, read from git's raw format, where no file name can be mistaken."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from agentkit_review.git import Git, batches
from agentkit_review.revisions import Comparison

RAW = ("--raw", "-z", "--no-abbrev")
FIND_ORIGINS = ("-B", "-C", "--find-copies-harder", "-l0")
# To learn whether a submodule is dirty, git would run there, under a config not yet disarmed.
SKIP_SUBMODULES = "--ignore-submodules=dirty"


@dataclass(frozen=True)
class Version:
    """One side of a change. The path starts at the repository's root."""

    path: str
    blob: str
    mode: str = ""


@dataclass(frozen=True)
class Change:
    status: str
    old: Version
    new: Version
    commit: str = ""

    @property
    def paths(self) -> tuple[str, ...]:
        """The paths that it alters. A copy leaves its source alone."""
        return (self.old.path, self.new.path) if self.status == "R" else (self.new.path,)


def changes_in(git: Git, comparison: Comparison) -> list[Change]:
    """Over the whole repository: a narrower look would miss where a file came from."""
    changes = list(parse(git.run(*comparison.command, *RAW, *FIND_ORIGINS, SKIP_SUBMODULES, "--")))
    # Git gives no id for a working file whose timestamp moved, whether or not its content did.
    unsure = [c.new.path for c in changes if c.new.mode[:3] == "100" and not c.new.blob.strip("0")]
    blobs = hash_files(git, unsure) if comparison.working_tree else {}
    hashed = (
        replace(c, new=replace(c.new, blob=blobs.get(c.new.path, c.new.blob))) for c in changes
    )
    return [change for change in hashed if change.old != change.new]


def changes_by(git: Git, commits: Iterable[str], *options: str) -> Iterator[Change]:
    """What commits changed. Each is given as its id and then its first parent's."""
    lines = "".join(f"{commit}\n" for commit in commits)
    return parse(git.run("diff-tree", "--stdin", "--root", "-r", *RAW, *options, stdin=lines))


def hash_files(git: Git, paths: Sequence[str]) -> dict[str, str]:
    """The blob id that each working file would get."""
    blobs = [b for batch in batches(paths) for b in git.run("hash-object", "--", *batch).split()]
    return dict(zip(paths, blobs, strict=True))


def parse(raw: str) -> Iterator[Change]:
    fields = iter(raw.split("\0"))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        old_mode, new_mode, old_blob, new_blob, status = field[1:].split()
        source = next(fields)
        target = next(fields) if status[0] in "RC" else source
        old, new = Version(source, old_blob, old_mode), Version(target, new_blob, new_mode)
        yield Change(status[0], old, new, commit)
