"""Finding, on disk, the paths that a sandbox must hide or make read-only."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkit.spec.files import FileScope

_GIT_SECONDS = 20
# A repository's own config could name a program for either of these to run.
_GIT_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false")
_LIST_HISTORY = ("log", "--all", "--reflog", "-m", "--format=", "--name-only", "--no-renames", "-z")
_LIST_INDEX = ("ls-files", "-z")


@dataclass(frozen=True)
class Guarded:
    """A path that a command must not change, and perhaps not see."""

    path: Path
    is_hidden: bool
    """Otherwise it is only read-only."""
    link_target: str | None


def survey(roots: Iterable[Path], files: FileScope) -> Iterator[Guarded]:
    """The outermost denied and read-only paths beneath the roots."""
    pending = [(str(root), False) for root in roots if root.is_dir()]
    while pending:
        folder, inside_read_only = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:  # A command could make it readable again, so what is unknown is hidden.
            yield Guarded(Path(folder), is_hidden=True, link_target=None)
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            is_link = entry.is_symlink()
            # A socket or a pipe leads out of the sandbox, even from a read-only folder.
            is_hidden = files.is_denied(entry.path) or not (is_folder or is_link or entry.is_file())
            starts_read_only = not inside_read_only and files.is_read_only(entry.path)
            if is_hidden or starts_read_only:
                path = Path(entry.path)
                link_target = str(path.readlink()) if is_link else None
                yield Guarded(path, is_hidden, link_target)
            if is_folder and not is_hidden:
                pending.append((entry.path, inside_read_only or starts_read_only))


def history_is_clean(git_dir: Path, files: FileScope) -> bool:
    """Whether `git show` has no denied file to give away. If git cannot tell, it is not."""
    try:
        names = _git_file_names(git_dir, _LIST_HISTORY) | _git_file_names(git_dir, _LIST_INDEX)
    except (OSError, subprocess.SubprocessError):
        return False
    return not any(files.is_denied(git_dir.parent / name) for name in names)


def _git_file_names(git_dir: Path, query: tuple[str, ...]) -> set[str]:
    """The file names that a git command prints, separated by NUL characters."""
    argv = ["git", "--git-dir", str(git_dir), *_GIT_OPTIONS, *query]
    result = subprocess.run(argv, capture_output=True, check=True, timeout=_GIT_SECONDS)
    names = set()
    for name in result.stdout.split(b"\0"):
        if name:
            names.add(os.fsdecode(name).lstrip("\n"))
    return names
