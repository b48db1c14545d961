"""Working through the lines, within one budget."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from agentkit.backends.choice import AnySession, Backend
from agentkit.backends.settings import ClientSettings
from agentkit.batch.log import BatchLog
from agentkit.errors import AgentkitError, BusyError, UsageError, describe
from agentkit.events import Event, Result, Start, ToolCall, failed_start
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.runs.results import past_results

FINISHED = ("done", "refused")

# It follows the task, which is told again: the run may have died before the model heard it.
_CARRY_ON = "\n\nThis task was cut off. Finish it without repeating anything that has been done."
_BUSY_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class Plan:
    backend: Backend
    agent: str
    settings: ClientSettings
    options: Mapping[str, Any]
    """For each session."""
    prompt: str
    lines: Mapping[int, str]
    """By their numbers in the input."""
    send: Callable[[AnySession, str, str], AsyncIterator[Event]]
    """Begins a turn, given a prompt and a line."""
    jobs: int


class Runner:
    def __init__(self, plan: Plan, log: BatchLog, tell: Callable[[int, Event], None]) -> None:
        """`tell` hears of each line's events as they happen."""
        self._plan, self._log, self._tell = plan, log, tell
        self._live: dict[int, AnySession] = {}
        self._stopped: Result | None = None
        """What the unfinished lines end as, once the batch has been told to stop."""
        self._stopping: list[asyncio.Task[None]] = []
        self._budget = log.budget
        self._costs: dict[int, float] = {}
        self.spent = 0.0
        for line in log.runs:
            self._catch_up(line)

    @property
    def is_budget_spent(self) -> bool:
        return self._budget is not None and self.spent >= self._budget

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
            if not self._stopped:
                self._log.reached_the_end()
        finally:
            self.interrupt()
            await asyncio.gather(*workers, *self._stopping)

    def interrupt(self) -> None:
        self._stop(Result(run=None, agent=self._plan.settings.agent, status="interrupted"))

    async def _work(self, queue: Iterator[tuple[int, asyncio.Future[Result]]]) -> None:
        for line, future in queue:
            try:
                result = await self._result_of(line)
            except Exception as error:  # One failure stops no other.
                if isinstance(error, UsageError) and not self._log.runs:
                    future.set_exception(error)  # A server checks the flags only now.
                    self.interrupt()
                    continue
                fault = (
                    error if isinstance(error, AgentkitError) else AgentkitError(describe(error))
                )
                result = failed_start(fault, self._plan.settings.agent)
            future.set_result(result)
            self._report(line, result)

    async def _result_of(self, line: int) -> Result:
        earlier = self._log.results.get(line)
        if earlier and earlier.status in FINISHED:
            return earlier
        while True:
            self._check_budget()
            if self._stopped:
                return replace(self._stopped, run=self._log.runs.get(line))
            try:
                return await self._try(line)
            except BusyError:
                await asyncio.sleep(_BUSY_SECONDS)

    async def _try(self, line: int) -> Result:
        plan, options = self._plan, {**self._plan.options, **self._cap(line)}
        if run := self._run_of(line):
            opening, prompt = plan.backend.resume(run.id, **options), plan.prompt + _CARRY_ON
        else:
            opening, prompt = plan.backend.open(plan.agent, **options), plan.prompt
        async with opening as session:
            result = await self._follow(line, session, prompt)
            self._charge(line, result.usage.cost_usd)
            self._log.ended(line, result)
        return result

    async def _follow(self, line: int, session: AnySession, prompt: str) -> Result:
        allowed_for = self._spent_by_others(line)
        if session.question:  # It carries on if it has been answered, and parks again if not.
            events = session.answer()
        else:
            events = self._plan.send(session, prompt, self._plan.lines[line])
        try:
            async for event in events:
                if isinstance(event, Start):
                    self._log.began(line, event.run)
                    self._live[line] = session
                    if self._stopped:
                        await session.interrupt()
                elif isinstance(event, ToolCall) and self._budget:
                    # An engine keeps to its own cap exactly, but knows nothing of the others.
                    is_alone = len(self._live) == 1 and self._spent_by_others(line) == allowed_for
                    if not is_alone and (run := self._run_of(line)):
                        self._charge(line, run.usage.cost_usd)
                        self._check_budget()
                if not isinstance(event, Result):
                    self._report(line, event)
        finally:
            self._live.pop(line, None)
        assert isinstance(event, Result)
        if event.status == "interrupted" and self._stopped:
            return replace(event, status=self._stopped.status, error=self._stopped.error)
        return event

    def _catch_up(self, line: int) -> None:
        """Since the log last heard, a run may have been killed, or finished by hand."""
        noted = self._log.results.get(line)
        if noted and noted.status in FINISHED:
            self._charge(line, noted.usage.cost_usd)
        elif run := self._run_of(line):
            self._charge(line, run.usage.cost_usd)
            if result := _first_result(run):
                self._log.ended(line, result)

    def _cap(self, line: int) -> dict[str, float]:
        """A run's cap counts what it spent before it was resumed."""
        if self._budget is None:
            return {}
        left = self._budget - self._spent_by_others(line)
        return {"max_budget_usd": min(left, self._plan.settings.max_budget_usd or left)}

    def _check_budget(self) -> None:
        if self.is_budget_spent:
            error = _("The budget of ${amount} is spent.", amount=f"{self._budget:g}")
            self._stop(
                Result(run=None, agent=self._plan.settings.agent, status="limit", error=error)
            )

    def _stop(self, ending: Result) -> None:
        if self._stopped is None:
            self._stopped = ending
            self._stopping = [asyncio.create_task(s.interrupt()) for s in self._live.values()]

    def _charge(self, line: int, so_far: float) -> None:
        self.spent = round(self.spent + so_far - self._costs.get(line, 0), 8)
        self._costs[line] = so_far

    def _spent_by_others(self, line: int) -> float:
        return round(self.spent - self._costs.get(line, 0), 8)

    def _run_of(self, line: int) -> Run | None:
        with suppress(KeyError, UsageError):
            return self._plan.backend.find(self._log.runs[line])
        return None

    def _report(self, line: int, event: Event) -> None:
        with suppress(OSError):  # The work goes on, though nobody is listening.
            self._tell(line, event)


def _first_result(run: Run) -> Result | None:
    """The result of the first turn that finished. Later ones are a person's own follow-ups."""
    for result in past_results(run):
        if result.status in FINISHED:
            return result
    return None
