"""Deleting old runs."""

from collections.abc import Iterator
from itertools import islice

from agentkit.errors import RunBusyError
from agentkit.project.files.workspace import Workspace
from agentkit.runs.folder import finish_removals
from agentkit.runs.reading import Run, list_runs


def prunable(workspace: Workspace, unused_since: float, keep: int) -> Iterator[Run]:
    """The old ones past the newest `keep`, unless live, waiting, or holding files set aside."""
    for run in islice(list_runs(workspace.root), keep, None):
        is_old = run.updated.timestamp() <= unused_since
        if is_old and not (run.question or run.is_open or (run.folder / "set-aside").exists()):
            yield run


def prune(workspace: Workspace, unused_since: float, keep: int) -> Iterator[Run]:
    """Delete those runs, giving each one that this process deleted."""
    for run in prunable(workspace, unused_since, keep):
        try:
            run.delete()
        except (FileNotFoundError, RunBusyError):
            continue  # Since it was listed, another process has deleted it or taken it up.
        yield run
    finish_removals(workspace)
