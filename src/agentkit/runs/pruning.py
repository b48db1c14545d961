"""Which runs may be deleted."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from agentkit.runs.reading import Run, list_runs


def prunable(project: Path | None, unused_since: float, keep: int) -> Iterator[Run]:
    """The old ones past the newest `keep`, unless live, waiting, or holding files set aside."""
    for run in islice(list_runs(project), keep, None):
        is_old = run.updated.timestamp() <= unused_since
        if is_old and not (run.question or run.is_open or (run.folder / "set-aside").exists()):
            yield run
