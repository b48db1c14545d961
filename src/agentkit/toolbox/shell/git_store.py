"""Finding where a working tree's `.git` keeps its repository, and whether to believe it."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentkit.toolbox.shell.folders import is_inside
from agentkit.toolbox.shell.small_files import read_small


class UnusableRepositoryError(Exception):
    """A repository cannot be shown in the sandbox. The message says why."""


@dataclass(frozen=True)
class Store:
    """A repository's folders."""

    work_tree: Path
    git_dir: Path
    common_dir: Path
    """The same as `git_dir`, except in a linked worktree."""


def locate(dot_git: Path, open_folders: Sequence[Path]) -> Store:
    """The store behind a `.git`. One outside the open folders must point back at this one.

    An unpacked archive could otherwise name any repository of the user's, and have it shown.
    """
    git_dir = dot_git.resolve()
    if git_dir.is_file():
        git_dir = _named_in(git_dir, "gitdir: ", dot_git.parent) or git_dir
    if not (git_dir / "HEAD").is_file():
        raise UnusableRepositoryError("it leads to no repository")
    common_dir = _named_in(git_dir / "commondir", "", git_dir) or git_dir
    store = Store(dot_git.parent, git_dir, common_dir)
    believed = list(open_folders)
    if _points_back(store):
        believed.append(common_dir)
    parts = [git_dir, git_dir / "index", common_dir]
    parts += [common_dir / name for name in ("objects", "refs", "packed-refs", "reftable")]
    for part in parts:
        if not is_inside(part.resolve(), believed):
            raise UnusableRepositoryError(
                f"it is kept in {part.resolve()}. To open it, list that in sandbox_readable"
            )
    return store


def work_trees(store: Store) -> list[Path]:
    """Every folder in which the repository is checked out."""
    folders = [store.work_tree]
    if store.common_dir.name == ".git":
        folders.append(store.common_dir.parent)
    for pointer in store.common_dir.glob("worktrees/*/gitdir"):
        if dot_git := _named_in(pointer, "", pointer.parent):
            folders.append(dot_git.parent)
    return list(dict.fromkeys(folders))


def _points_back(store: Store) -> bool:
    """A linked worktree's store names its `.git`, and a submodule's names its folder."""
    git_dir = store.git_dir
    if git_dir.parent == store.common_dir / "worktrees":
        return _named_in(git_dir / "gitdir", "", git_dir) == store.work_tree / ".git"
    named = _named_in(git_dir / "config", r"\s*worktree = ", git_dir)
    return git_dir == store.common_dir and named == store.work_tree


def _named_in(file: Path, prefix: str, base: Path) -> Path | None:
    """The path that follows the prefix at the start of one of the file's lines."""
    match = re.search(rf"(?m)^{prefix}([^\0\r\n]+)", os.fsdecode(read_small(file)))
    if match is None:
        return None
    return (base / match[1].strip('"')).resolve()
