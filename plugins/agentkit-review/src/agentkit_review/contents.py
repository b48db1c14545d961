"""What a file holds, at a commit or on either side of a change."""

from collections.abc import Sequence
from pathlib import Path

from agentkit_review.changes import SKIP_SUBMODULES, Change, Version, paths_in
from agentkit_review.git import Git, batches
from agentkit_review.revisions import Comparison

_MAX_BYTES = 2 * 2**20


def version_at(git: Git, commit: str, path: str) -> Version | None:
    """The file or link at exactly that path in a commit, if there is one."""
    if not path:
        return None
    entry = git.run("ls-tree", "-z", commit, "--", f":(literal){path}")
    details, _, found_path = entry.removesuffix("\0").partition("\t")
    if found_path != path:
        return None
    mode, object_type, object_id = details.split()
    if object_type != "blob":
        return None
    return Version(path, object_id, mode)


def both_sides(git: Git, change: Change, comparison: Comparison) -> tuple[str, str]:
    """The start of a file's old text and of its new text. What is no regular file is empty."""
    old = ""
    new = ""
    if change.old.is_file:
        old = git.text("cat-file", "blob", change.old.blob)
    if change.new.is_file and comparison.working_tree:
        new = read_start(git.root / change.new.path).decode(errors="replace")
    elif change.new.is_file:
        new = git.text("cat-file", "blob", change.new.blob)
    return old, new


def read_start(path: Path) -> bytes:
    """The first 2 MiB of a regular file. Anything else, such as a device, is empty."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)


def is_binary(text: str) -> bool:
    """Whether it has a NUL and is not UTF-8. A NUL in a comment does not stop a script running."""
    return "\0" in text and "\N{REPLACEMENT CHARACTER}" in text


def binary_changes(git: Git, changes: Sequence[Change], comparison: Comparison) -> list[Change]:
    """Those with no text on either side. Git alone would believe a `.gitattributes`."""
    binary_to_git = set()
    for batch in batches(list(paths_in(changes))):
        pathspecs = [f":(literal){path}" for path in batch]
        options = ("--numstat", "-z", "--no-renames", "--no-textconv", SKIP_SUBMODULES)
        for row in git.run(*comparison.command, *options, "--", *pathspecs).split("\0"):
            if row.startswith("-\t-\t"):
                binary_to_git.add(row.removeprefix("-\t-\t"))
    binary = []
    for change in changes:
        if change.new.path in binary_to_git:
            sides = filter(None, both_sides(git, change, comparison))
            if all(map(is_binary, sides)):
                binary.append(change)
    return binary
