"""A run's folder: finding it, making it, and holding it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import write_atomically
from agentkit.project.files.workspace import Workspace
from agentkit.spec.member import RunInfo

# Long enough to outlast another process that is only looking whether the run is held.
_LOCK_WAIT = 1.0


def runs_dir(workspace: Workspace) -> Path:
    return workspace.state_dir / "runs"


def no_run(workspace: Workspace) -> RunInfo:
    """For an agent that is set up only to be looked at. Its folder is never made."""
    return RunInfo("none", runs_dir(workspace) / "none")


def run_ids(workspace: Workspace) -> list[str]:
    """Newest first."""
    return ids_having("run.json", workspace)


def ids_having(file: str, workspace: Workspace) -> list[str]:
    """The runs whose folders hold a file, newest first. `Path.glob` is several times as slow."""
    folder = runs_dir(workspace)
    ids = os.listdir(folder) if folder.is_dir() else ()  # noqa: PTH208
    return sorted((id for id in ids if os.access(f"{folder}/{id}/{file}", os.F_OK)), reverse=True)


def locate(workspace: Workspace, ref: str) -> Path:
    """The folder of the run that an id, a unique prefix or `last` names."""
    folder = runs_dir(workspace) / ref
    if folder.name == ref and (folder / "run.json").is_file():
        return folder
    ids = run_ids(workspace)
    if not ids:
        raise UsageError(_("{project} has no runs yet.", project=workspace.root))
    found = ids[:1] if ref == "last" else [id for id in ids if ref and id.startswith(ref)]
    if not found:
        raise UsageError(_("No run starts with '{ref}'. See `agentkit runs list`.", ref=ref))
    if len(found) > 1:
        ids_shown = ", ".join(found[:3])
        raise UsageError(
            _(
                "Several runs start with '{ref}', such as {ids}. Give more of the id.",
                ref=ref,
                ids=ids_shown,
            )
        )
    return runs_dir(workspace) / found[0]


def make_state_dir(folder: Path) -> None:
    """Make a folder that lies directly in `.agentkit/`."""
    with _explained(folder.parent):
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        if not (folder.parent / ".gitignore").exists():
            write_atomically(folder.parent / ".gitignore", "*\n")


def create(folder: Path, copy_of: Path | None = None) -> None:
    make_state_dir(folder.parent)
    with _explained(folder.parent.parent):
        if copy_of:
            # The record comes last, from the new session. An approval is one run's alone.
            left = shutil.ignore_patterns(
                "run.json", "lock", "question.json", "answer.txt", "undo", "events.jsonl"
            )
            shutil.copytree(
                copy_of,
                folder,
                symlinks=True,
                ignore=lambda at, names: left(at, names) if at == str(copy_of) else (),
            )
        folder.mkdir(mode=0o700, exist_ok=bool(copy_of))
        (folder / "files").mkdir(exist_ok=True)


@contextmanager
def _explained(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot make a folder in {state_dir}: {error.strerror}. "
            "Choose a writable project with --project."
        ) from None


def hold(folder: Path) -> BaseFileLock:
    """Take the run for this process. The system lets go if the process dies."""
    lock = _lock(folder)
    try:
        lock.acquire(timeout=_LOCK_WAIT)
    except Timeout:
        raise UsageError(
            _(
                "The run {run} is open in another process. Wait for it, or use --fork.",
                run=folder.name,
            )
        ) from None
    return lock


def is_held(folder: Path) -> bool:
    try:
        with _lock(folder).acquire(timeout=0):
            return False
    except Timeout:
        return True


def _lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock", mode=0o600, thread_local=False)
