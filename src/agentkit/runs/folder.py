"""A run's folder: finding it, making it, and removing it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.storage import make_folder, sync, write_atomically
from agentkit.project.files.workspace import Workspace
from agentkit.spec.member import RunInfo

_DELETED_PREFIX = ".deleted-"
# A fork's record comes last, from its own session. An approval is one run's alone.
_NOT_FORKED = (
    *("run.json", "events.jsonl", "undo"),
    *("question.json", "answer.json", "answer.txt"),
    *("lock", "*.lock", "idle"),
)


def runs_dir(workspace: Workspace) -> Path:
    return workspace.state_dir / "runs"


def no_run(workspace: Workspace) -> RunInfo:
    """For an agent that is set up only to be looked at. Its folder is never made."""
    return RunInfo("none", runs_dir(workspace) / "none")


def run_ids(workspace: Workspace) -> list[str]:
    """Newest first."""
    return list(ids_having("run.json", workspace))


def ids_having(file: str, workspace: Workspace) -> Iterator[str]:
    """The runs whose folders hold a file, newest first. `Path.glob` is several times as slow."""
    folder = str(runs_dir(workspace))
    if not os.path.isdir(folder):  # noqa: PTH112
        return
    for id in sorted(os.listdir(folder), reverse=True):  # noqa: PTH208
        if os.access(f"{folder}/{id}/{file}", os.F_OK):
            yield id


def matching_ids(workspace: Workspace, ref: str) -> list[str]:
    """The runs that an id, a prefix or `last` could name, newest first."""
    folder = runs_dir(workspace) / ref
    if folder.name == ref and (folder / "run.json").is_file():
        return [ref]
    if ref == "last":
        return run_ids(workspace)[:1]
    return [id for id in run_ids(workspace) if ref and id.startswith(ref)]


def only_match(workspace: Workspace, ref: str, ids: Sequence[str]) -> str:
    """The one id that `ref` matched. Raises `UsageError` for none, and for several."""
    if len(ids) == 1:
        return ids[0]
    if ids:
        raise UsageError(
            _(
                "Several runs start with '{ref}', such as {ids}. Give more of the id.",
                ref=ref,
                ids=", ".join(ids[:3]),
            )
        )
    if not run_ids(workspace):
        raise UsageError(_("{project} has no runs yet.", project=workspace.root))
    raise UsageError(_("No run starts with '{ref}'. See `agentkit runs list`.", ref=ref))


def locate(workspace: Workspace, ref: str) -> Path:
    """The folder of the run that an id, a unique prefix or `last` names."""
    return runs_dir(workspace) / only_match(workspace, ref, matching_ids(workspace, ref))


def make_state_dir(folder: Path) -> None:
    """Make a folder that lies directly in `.agentkit/`."""
    with _explained(folder.parent):
        make_folder(folder.parent)
        make_folder(folder)
        if not (folder.parent / ".gitignore").exists():
            write_atomically(folder.parent / ".gitignore", "*\n")


def create(folder: Path, copy_of: Path | None = None) -> None:
    """Make a run's folder: an empty one, or for a fork a copy of another."""

    def left_out(parent: str, names: list[str]) -> set[str]:
        if parent != str(copy_of):
            return set()
        return shutil.ignore_patterns(*_NOT_FORKED)(parent, names)

    make_state_dir(folder.parent)
    with _explained(folder.parent.parent):
        if copy_of:
            shutil.copytree(copy_of, folder, symlinks=True, ignore=left_out)
        folder.mkdir(mode=0o700, exist_ok=bool(copy_of))
        (folder / "files").mkdir(exist_ok=True)
        sync(folder.parent)


@contextmanager
def _explained(state_dir: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot make a folder in {state_dir}: {error.strerror}. "
            "Choose a writable project with --project."
        ) from None


def remove(folder: Path) -> None:
    """Delete a run's folder. It is renamed first, so that no other process sees half of it."""
    doomed = folder.with_name(f"{_DELETED_PREFIX}{folder.name}")
    (folder / "run.json").unlink()
    folder.rename(doomed)
    shutil.rmtree(doomed, ignore_errors=True)


def finish_removals(workspace: Workspace) -> None:
    """Delete what is left of the folders whose removal was cut off."""
    for doomed in runs_dir(workspace).glob(f"{_DELETED_PREFIX}*"):
        shutil.rmtree(doomed, ignore_errors=True)
