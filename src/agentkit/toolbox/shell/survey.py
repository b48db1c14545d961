"""Finding, on disk, the paths that a sandbox must hide or hold still."""

import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkit.spec.files import FileScope

_GIT_SECONDS = 20


@dataclass(frozen=True)
class Guarded:
    path: Path
    is_hidden: bool
    """Otherwise it is only read-only."""
    link_target: str | None


def survey(roots: Iterable[Path], files: FileScope) -> Iterator[Guarded]:
    """The outermost denied and read-only paths beneath the roots."""
    pending = [(str(root), False) for root in roots if root.is_dir()]
    while pending:
        folder, is_held = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError:  # A command could make it readable again, so what is unknown is hidden.
            yield Guarded(Path(folder), True, None)
            continue
        for entry in entries:
            is_folder, is_link = entry.is_dir(follow_symlinks=False), entry.is_symlink()
            # A socket or a pipe leads out of the sandbox, even from a read-only folder.
            is_hidden = files.is_denied(entry.path) or not (is_folder or is_link or entry.is_file())
            is_fixed = not is_held and files.is_read_only(entry.path)
            if is_hidden or is_fixed:
                target = str(Path(entry.path).readlink()) if is_link else None
                yield Guarded(Path(entry.path), is_hidden, target)
            if is_folder and not is_hidden:
                pending.append((entry.path, is_held or is_fixed))


def history_is_clean(git_dir: Path, files: FileScope) -> bool:
    """Whether `git show` has no denied file to give away. If git cannot tell, it is not."""
    git = [
        "git",
        "--git-dir",
        str(git_dir),
        "-c",
        "core.fsmonitor=false",
        "-c",
        "log.showSignature=false",
    ]
    log = ["log", "--all", "--reflog", "-m", "--format=", "--name-only", "--no-renames", "-z"]
    try:
        listings = [
            subprocess.run([*git, *query], capture_output=True, check=True, timeout=_GIT_SECONDS)
            for query in (log, ["ls-files", "-z"])
        ]
    except (OSError, subprocess.SubprocessError):
        return False
    names = {os.fsdecode(name) for found in listings for name in found.stdout.split(b"\0") if name}
    paths = (git_dir.parent / name.lstrip("\n") for name in names)
    return not any(files.is_denied(path) for path in paths)
