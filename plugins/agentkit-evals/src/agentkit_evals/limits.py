"""What stops a whole eval early: its budget, the daily budget, or Ctrl-C."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from agentkit_evals.results import Outcome


class RunningTrial(Protocol):
    """What is needed of a trial's session."""

    @property
    def cost_usd(self) -> float: ...

    async def interrupt(self) -> None: ...


class Limits:
    """Counts what all trials spend, those under way included, and stops them together."""

    def __init__(self, budget: float | None) -> None:
        self._budget = budget or math.inf
        self._spent = 0.0
        self._running: list[RunningTrial] = []
        self.stopped: tuple[Outcome, str] | None = None
        """Once the eval is stopped: the outcome of each trial that it cuts off, and why."""

    @property
    def left(self) -> float:
        """The dollars that are left. Infinite with no budget."""
        under_way = sum(trial.cost_usd for trial in self._running)
        return round(self._budget - self._spent - under_way, 8)

    @contextmanager
    def counting(self, trial: RunningTrial) -> Iterator[None]:
        self._running.append(trial)
        try:
            yield
        finally:
            self._running.remove(trial)
            self._spent += trial.cost_usd

    async def enforce(self) -> None:
        """Stop the eval if its budget is spent."""
        if self.left <= 0:
            await self.stop("limit", f"The eval's budget of ${self._budget:g} is spent.")

    async def stop(self, outcome: Outcome, why: str) -> None:
        self.stopped = self.stopped or (outcome, why)
        for trial in list(self._running):
            await trial.interrupt()
