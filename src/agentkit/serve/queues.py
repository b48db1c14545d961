"""The jobs and schedules of every plugin that has any."""

import heapq
from collections.abc import Iterator

from agentkit.errors import blaming
from agentkit.project.files.workspace import Workspace
from agentkit.runs.history import RunHistory
from agentkit.runs.queues import JobInfo, RunQueue, ScheduleInfo
from agentkit.runs.sources import plugin_sources


class Queues:
    """The run sources that are queues, as one. A source that fails raises `AgentkitError`."""

    def __init__(self, workspace: Workspace) -> None:
        found = plugin_sources(workspace)
        self.sources = [source for source in found if isinstance(source, RunQueue)]

    def jobs(self) -> Iterator[JobInfo]:
        """Newest first."""
        return heapq.merge(*map(_jobs_of, self.sources), key=lambda job: job.created, reverse=True)

    def schedules(self) -> list[ScheduleInfo]:
        schedules: list[ScheduleInfo] = []
        for source in self.sources:
            with blaming(f"The run source '{source.name}'"):
                schedules += source.schedules()
        return schedules

    def warnings(self) -> list[str]:
        """What keeps jobs from running."""
        warnings: list[str] = []
        for source in self.sources:
            if isinstance(source, RunHistory):
                with blaming(f"The run source '{source.name}'"):
                    warnings += source.warnings()
        return warnings


def _jobs_of(source: RunQueue) -> Iterator[JobInfo]:
    with blaming(f"The run source '{source.name}'"):
        yield from source.jobs()
