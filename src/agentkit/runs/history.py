"""A project's past as a whole: that of its own folders, and what run sources keep elsewhere."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Protocol, runtime_checkable

from agentkit.errors import blaming
from agentkit.project.files.workspace import Workspace
from agentkit.runs.reading import Run
from agentkit.runs.sources import plugin_sources
from agentkit.runs.spending import Charge, SpendingLog


@runtime_checkable
class RunHistory(Protocol):
    """What a `RunSource` adds if its runs happen on several machines.

    It then records what they spend, and the host does not. The daily budget and the report ask it.
    """

    name: str

    def runs(self, since: datetime) -> Iterable[Run]:
        """Its runs that have been updated since that moment."""

    def charges(self, since: datetime) -> Iterable[Charge]:
        """What its runs have spent since then, those that are now deleted included."""

    def spent(self, since: datetime) -> Mapping[str, float]:
        """The sum of those charges for each agent, where `since` is a midnight.

        Under a daily budget this is asked before each request, so it should be quick.
        """

    def warnings(self) -> Iterable[str]:
        """What keeps its runs from happening, such as a worker that is down, for the report."""


class History:
    """The project's spending log, and the run sources that keep their own."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace.original
        self.log = SpendingLog(workspace.original)

    @cached_property
    def sources(self) -> list[RunHistory]:
        found = plugin_sources(self._workspace)
        return [source for source in found if isinstance(source, RunHistory)]

    def log_for(self, owner: str | None) -> SpendingLog | None:
        """Where the host records a run's spending. None if its owner does that."""
        if owner and any(source.name == owner for source in self.sources):
            return None
        return self.log

    def spent(self, since: datetime) -> dict[str, float]:
        """What each agent has spent since a midnight."""
        totals = defaultdict(float, self.log.spent(since))
        for source in self.sources:
            with blaming(f"The run source '{source.name}'"):
                for agent, cost in source.spent(since).items():
                    totals[agent] += cost
        return dict(totals)
