"""Working through the lines, within one budget."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from agentkit.batch.logbook import Logbook
from agentkit.errors import AgentkitError, UsageError, describe
from agentkit.events import Event, Result, Start, ToolCall, failed_start
from agentkit.i18n import _
from agentkit.remote.places import AnySession, Place
from agentkit.remote.terms import Terms

FINISHED = ("done", "refused")

# The task is told again, since the run may have been killed before the model heard it.
_CARRY_ON = (
    "This task was cut off. Finish it without repeating anything that has been done. "
    "If nothing is left, give the answer again.\n\n"
)


@dataclass(frozen=True, kw_only=True)
class Plan:
    place: Place
    agent: str
    terms: Terms
    options: Mapping[str, Any]
    """For each session."""
    prompt: str
    lines: Mapping[int, str]
    """By their numbers in the input."""
    send: Callable[[AnySession, str, str], AsyncIterator[Event]]
    """Begins a turn, given a prompt and a line."""
    jobs: int
    budget: float | None


class Runner:
    def __init__(self, plan: Plan, logbook: Logbook, tell: Callable[[int, Event], None]) -> None:
        """`tell` hears of each line's events as they happen."""
        self._plan, self._logbook, self._tell = plan, logbook, tell
        self._live: dict[int, AnySession] = {}
        self._stopped: Result | None = None
        """What the unfinished lines end as, once the batch has been told to stop."""
        self._stopping: list[asyncio.Task[None]] = []
        self._costs: dict[int, float] = {}
        self.spent = 0.0
        for line, run in logbook.runs.items():
            result = logbook.results.get(line)
            if result and result.status in FINISHED:
                self._charge(line, result.usage.cost_usd)
            else:  # It may have been killed, or taken further by hand.
                self._charge(line, self._cost(run))

    async def results(self) -> AsyncGenerator[tuple[int, Result], None]:
        """One for each line, in order. Leaving early interrupts the batch."""
        loop = asyncio.get_running_loop()
        futures: dict[int, asyncio.Future[Result]] = {
            line: loop.create_future() for line in self._plan.lines
        }
        queue = iter(list(futures.items()))
        workers = [asyncio.create_task(self._work(queue)) for _job in range(self._plan.jobs)]
        try:
            for line, future in futures.items():
                yield line, await asyncio.shield(future)
        finally:
            self.interrupt()
            await asyncio.gather(*workers, *self._stopping)

    def interrupt(self) -> None:
        self._stop(Result(run=None, agent=self._plan.terms.agent, status="interrupted"))

    async def _work(self, queue: Iterator[tuple[int, asyncio.Future[Result]]]) -> None:
        for line, future in queue:
            try:
                result = await self._result_of(line)
            except Exception as error:  # One failure stops no other.
                fault = (
                    error if isinstance(error, AgentkitError) else AgentkitError(describe(error))
                )
                result = failed_start(fault, self._plan.terms.agent)
            future.set_result(result)
            self._tell(line, result)

    async def _result_of(self, line: int) -> Result:
        earlier, plan = self._logbook.results.get(line), self._plan
        if earlier and earlier.status in FINISHED:
            return earlier
        self._check_budget()
        run = self._logbook.runs.get(line)
        if self._stopped:
            return replace(self._stopped, run=run)
        options = {**plan.options, **self._cap(line)}
        if run and self._exists(run):
            opening, prompt = plan.place.resume(run, **options), _CARRY_ON + plan.prompt
        else:
            opening, prompt = plan.place.open(plan.agent, **options), plan.prompt
        async with opening as session:
            result = await self._follow(line, session, prompt)
            self._charge(line, result.usage.cost_usd)
            self._logbook.ended(line, result)
        return result

    async def _follow(self, line: int, session: AnySession, prompt: str) -> Result:
        try:
            async for event in self._plan.send(session, prompt, self._plan.lines[line]):
                if isinstance(event, Start):
                    self._logbook.began(line, event.run)
                    self._live[line] = session
                    if self._stopped:
                        await session.interrupt()
                elif isinstance(event, ToolCall) and self._plan.budget and len(self._live) > 1:
                    # Each engine keeps to its own cap, but knows nothing of the others.
                    self._charge(line, self._cost(session.id))
                    self._check_budget()
                if not isinstance(event, Result):
                    self._tell(line, event)
        finally:
            self._live.pop(line, None)
        assert isinstance(event, Result)
        if event.status == "interrupted" and self._stopped:
            return replace(event, status=self._stopped.status, error=self._stopped.error)
        return event

    def _cap(self, line: int) -> dict[str, float]:
        """A run's cap counts what it spent before it was resumed."""
        if self._plan.budget is None:
            return {}
        left = self._plan.budget - self.spent + self._costs.get(line, 0)
        return {"max_budget_usd": min(left, self._plan.terms.max_budget_usd or left)}

    def _check_budget(self) -> None:
        if (budget := self._plan.budget) and self.spent >= budget:
            error = _("The budget of ${amount} is spent.", amount=f"{budget:g}")
            self._stop(Result(run=None, agent=self._plan.terms.agent, status="limit", error=error))

    def _stop(self, ending: Result) -> None:
        if self._stopped is None:
            self._stopped = ending
            self._stopping = [asyncio.create_task(s.interrupt()) for s in self._live.values()]

    def _charge(self, line: int, so_far: float) -> None:
        self.spent += so_far - self._costs.get(line, 0)
        self._costs[line] = so_far

    def _cost(self, run: str) -> float:
        with suppress(UsageError):
            return self._plan.place.find(run).usage.cost_usd
        return 0

    def _exists(self, run: str) -> bool:
        with suppress(UsageError):
            return self._plan.place.find(run) is not None
        return False
