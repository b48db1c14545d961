"""Holding a run to the daily budgets, which it shares with every other run of the project."""

import asyncio
import math
from dataclasses import dataclass
from datetime import datetime

from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.runs.history import History
from agentkit.runs.spending import last_midnight
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.state import RunState
from agentkit.threads import in_thread

_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class _Reading:
    """What the day had cost at one moment, and what this run had cost by then."""

    day: datetime
    project: float
    agent: float
    run_cost: float


class DailyBudget:
    """One session's view of the day's spending. With no limit set, it reads nothing.

    A run source hears of its runs' costs a little late. So the day has cost at least what any
    earlier reading said, plus what this run has spent since.
    """

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._limits = state.setup.daily_limits
        self._history = History(state.setup.workspace)
        self._reading: _Reading | None = None

    async def refresh(self) -> None:
        """Read what all runs have spent today. Raises `AgentkitError` if that is unknown."""
        if not (self._limits.project or self._limits.agent):
            return
        day = last_midnight()
        self._state.charge()
        run_cost = self._run_cost
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                spent = await in_thread(lambda: self._history.spent(day))
        except (AgentkitError, OSError) as error:
            if self._reading and self._reading.day == day:
                return
            raise AgentkitError(
                _("Cannot tell what is left of the daily budget. {why}", why=describe(error))
            ) from None
        project = sum(spent.values())
        agent = spent.get(self._state.record.agent, 0)
        if self._reading and self._reading.day == day:
            own = run_cost - self._reading.run_cost
            project = max(project, self._reading.project + own)
            agent = max(agent, self._reading.agent + own)
        self._reading = _Reading(day, project, agent, run_cost)

    @property
    def left(self) -> float:
        """What the tighter budget had left at the last `refresh`, less this run's cost since."""
        return max(0, min(self._left_for_project, self._left_for_agent))

    def outcome(self) -> Outcome | None:
        """How the turn must end, if either budget is spent."""
        if self._left_for_project <= 0:
            error = _(
                "The project's daily budget of ${amount} is spent, until midnight.",
                amount=f"{self._limits.project:g}",
            )
        elif self._left_for_agent <= 0:
            error = _(
                "The daily budget of ${amount} for {agent} is spent, until midnight.",
                amount=f"{self._limits.agent:g}",
                agent=self._state.record.agent,
            )
        else:
            return None
        return Outcome("limit", error=error, is_retryable_limit=True)

    @property
    def _left_for_project(self) -> float:
        if self._reading is None or self._limits.project is None:
            return math.inf
        return self._less_own_cost(self._limits.project - self._reading.project)

    @property
    def _left_for_agent(self) -> float:
        if self._reading is None or self._limits.agent is None:
            return math.inf
        return self._less_own_cost(self._limits.agent - self._reading.agent)

    def _less_own_cost(self, left: float) -> float:
        assert self._reading
        return round(left - (self._run_cost - self._reading.run_cost), 8)

    @property
    def _run_cost(self) -> float:
        return self._state.record.usage.cost_usd
