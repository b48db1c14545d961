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
from agentkit.events import Event, Result, Start, ToolCall, Usage, failed_start
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.runs.results import past_results

FINISHED = ("done", "refused")

# Added to a resumed run's prompt. The task is repeated, as the model may never have received it.
_CARRY_ON = "\n\nThis task was cut off. Finish it without repeating anything that has been done."
_BUSY_SECONDS = 0.5


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a batch is to run, and how many lines at a time."""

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
    """Runs a plan's lines on several workers, and stops them all when the budget is spent."""

    def __init__(self, plan: Plan, log: BatchLog, tell: Callable[[int, Event], None]) -> None:
        """`tell` hears of each line's events as they happen."""
        self._plan = plan
        self._log = log
        self._tell = tell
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
        """Yield each line's number and result, in order. Leaving early interrupts the batch."""
        loop = asyncio.get_running_loop()
        futures: dict[int, asyncio.Future[Result]] = {}
        for line in self._plan.lines:
            futures[line] = loop.create_future()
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
        """One worker: take lines from the shared queue until it is empty."""
        for line, future in queue:
            try:
                result = await self._result_of(line)
            except Exception as error:  # One failure stops no other.
                if isinstance(error, UsageError) and not self._log.runs:
                    future.set_exception(error)  # A server checks the flags only now.
                    self.interrupt()
                    continue
                result = failed_start(_as_agentkit_error(error), self._plan.settings.agent)
            future.set_result(result)
            self._report(line, result)

    async def _result_of(self, line: int) -> Result:
        """A line's result: from the log if it has finished, and otherwise by running it."""
        earlier = self._log.results.get(line)
        if earlier and earlier.status in FINISHED:
            return earlier
        while True:
            self._check_budget()
            if self._stopped:
                return replace(self._stopped, run=self._log.runs.get(line))
            try:
                return await self._run_line(line)
            except BusyError:
                await asyncio.sleep(_BUSY_SECONDS)

    async def _run_line(self, line: int) -> Result:
        """Run a line once, resuming its run if it has one."""
        plan = self._plan
        options = {**plan.options, **self._cap(line)}
        if run := self._run_of(line):
            opening = plan.backend.resume(run.id, **options)
            prompt = plan.prompt + _CARRY_ON
        else:
            opening = plan.backend.open(plan.agent, **options)
            prompt = plan.prompt
        async with opening as session:
            result = await self._follow(line, session, prompt)
            self._charge(line, result.usage.cost_usd)
            self._log.ended(line, result)
        return result

    async def _follow(self, line: int, session: AnySession, prompt: str) -> Result:
        """Run a line's turn, reporting its events and watching the budget."""
        others_at_start = self._spent_by_others(line)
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
                    self._check_budget_mid_turn(line, others_at_start)
                if not isinstance(event, Result):
                    self._report(line, event)
        finally:
            self._live.pop(line, None)
        assert isinstance(event, Result)
        if event.status == "limit" and event.retryable:  # The day's budget would stop every line.
            self._stop(replace(event, run=None, denials=(), question=None, usage=Usage()))
        if event.status == "interrupted" and self._stopped:
            ending = self._stopped
            return replace(
                event, status=ending.status, error=ending.error, retryable=ending.retryable
            )
        return event

    def _check_budget_mid_turn(self, line: int, others_at_start: float) -> None:
        """Count what a live run has spent, unless its own cap already covers the budget.

        An engine keeps to its own cap exactly, but knows nothing of the other lines.
        """
        is_alone = len(self._live) == 1 and self._spent_by_others(line) == others_at_start
        if is_alone:
            return
        if run := self._run_of(line):
            self._charge(line, run.usage.cost_usd)
            self._check_budget()

    def _catch_up(self, line: int) -> None:
        """Count what a line spent earlier, and log its result if it has finished since.

        Since the log's last entry, its run may have been killed, or finished by hand.
        """
        noted = self._log.results.get(line)
        if noted and noted.status in FINISHED:
            self._charge(line, noted.usage.cost_usd)
        elif run := self._run_of(line):
            self._charge(line, run.usage.cost_usd)
            if result := _first_result(run):
                self._log.ended(line, result)

    def _cap(self, line: int) -> dict[str, float]:
        """The option that caps a line's run at what the other lines leave of the budget.

        A run's cap counts what it spent before it was resumed.
        """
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
        """Interrupt the live runs, once. The lines that are unfinished end as `ending`."""
        if self._stopped is None:
            self._stopped = ending
            for session in self._live.values():
                self._stopping.append(asyncio.create_task(session.interrupt()))

    def _charge(self, line: int, so_far: float) -> None:
        """Record a line's total cost so far, and update the batch's."""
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


def _as_agentkit_error(error: Exception) -> AgentkitError:
    if isinstance(error, AgentkitError):
        return error
    return AgentkitError(describe(error))


def _first_result(run: Run) -> Result | None:
    """The result of the first turn that finished. Later ones are a person's own follow-ups."""
    for result in past_results(run):
        if result.status in FINISHED:
            return result
    return None
