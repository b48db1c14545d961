"""Running one trial of a case."""

import math
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentkit import AgentkitError, ProviderError, Session, UsageError
from agentkit.events import Event, Result, ToolResult
from agentkit.runs import Run, find_run
from agentkit.testing import calls_in, open_trial
from agentkit_evals.cases import Case
from agentkit_evals.limits import Limits
from agentkit_evals.loading import check_tool_names
from agentkit_evals.results import Call, Trial
from agentkit_evals.stand_ins import Answers, StandIns


@dataclass
class TrialRunner:
    """Runs trials of one agent, with one model."""

    agent: str | Path
    project: Path
    settings: Mapping[str, Any]
    """Those of the command line."""
    limits: Limits
    model: str = field(default="", init=False)
    _run_budget: float = field(default=math.inf, init=False)
    """The project's own limit for one run."""

    async def prepare(self, cases: Sequence[Case], path: Path) -> None:
        """Open the agent without asking the model, so that a mistake costs nothing."""
        tools_by_mode = {}
        for case in cases:
            if case.mode not in tools_by_mode:
                tools_by_mode[case.mode] = await self._inspect(case)
            check_tool_names(case, tools_by_mode[case.mode], path)

    async def _inspect(self, case: Case) -> Sequence[str]:
        """Note the agent's model and budget, and return the names of its tools."""
        settings = self._settings_for(case)
        try:
            async with open_trial(self.agent, project=self.project, **settings) as session:
                self.model = session.agent.settings.model
                self._run_budget = session.agent.settings.max_budget_usd or math.inf
                return (await session.status()).tools
        except (ProviderError, UsageError):
            raise
        except AgentkitError as error:  # Its own exit code would read as a failed expectation.
            raise UsageError(str(error)) from error

    async def run(self, case: Case) -> Trial:
        """What happened. Its outcome is `passed` until the expectations have been checked."""
        await self.limits.enforce()
        if self.limits.stopped:
            return self._cut_off(Trial(outcome="limit"))
        started = time.monotonic()
        try:
            trial = await self._play(case)
        except ProviderError as error:
            trial = Trial(outcome="provider_error", problems=[str(error)])
        except (AgentkitError, OSError) as error:
            trial = Trial(outcome="error", problems=[str(error)])
        trial.seconds = round(time.monotonic() - started, 2)
        return trial

    async def _play(self, case: Case) -> Trial:
        stand_ins = StandIns(case.stand_ins)
        settings = self._settings_for(case)
        if self.limits.left < self._run_budget:
            settings["max_budget_usd"] = self.limits.left
        opening = open_trial(
            self.agent,
            project=self.project,
            files=case.files,
            tools=stand_ins.tools,
            real_tools=case.real_tools,
            asker=Answers(case.answers),
            **settings,
        )
        async with opening as session:
            if self.limits.stopped:
                return self._cut_off(Trial(outcome="limit"))
            with self.limits.counting(session):
                result = await self._converse(session, case)
            trial = _trial_of(result, find_run(session.id, session.agent.settings.project))
            trial.problems += session.blocked.values()
        for tool in stand_ins.unanswered:
            trial.problems.append(f"Not run: no stand-in for {tool} fits a call's arguments.")
        return await self._with_ending(trial, result, case)

    async def _converse(self, session: Session, case: Case) -> Result:
        """Send the case's messages until one is not done, and return the last result."""
        first = session.send(case.prompt, piped=case.piped, untrusted=case.untrusted)
        result = await self._result_of(first)
        for prompt in case.follow_ups:
            if result.status != "done":
                break
            if self.limits.stopped:
                return replace(result, status="interrupted")
            result = await self._result_of(session.send(prompt))
        return result

    async def _result_of(self, events: AsyncIterator[Event]) -> Result:
        async for event in events:
            if isinstance(event, ToolResult):  # Another request is about to follow.
                await self.limits.enforce()
        assert isinstance(event, Result)
        return event

    async def _with_ending(self, trial: Trial, result: Result, case: Case) -> Trial:
        """Tell a trial that could not finish from one that ended by the agent's own doing."""
        if result.status == "provider_error":
            trial.outcome = "provider_error"
            trial.problems.append(str(result.error))
            return trial
        if result.status == "limit" and result.retryable:
            await self.limits.stop("limit", str(result.error))
        await self.limits.enforce()
        if self.limits.stopped and result.status in ("limit", "interrupted"):
            return self._cut_off(trial)
        if result.status != case.expect.status:
            if result.error:
                trial.problems.append(result.error)
            if result.question:
                trial.problems.append(f"The case has no answer to: {result.question.title}")
        return trial

    def _cut_off(self, trial: Trial) -> Trial:
        assert self.limits.stopped
        trial.outcome, why = self.limits.stopped
        trial.problems.append(why)
        return trial

    def _settings_for(self, case: Case) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if case.mode:
            settings["mode"] = case.mode
        if case.writable_dirs:
            settings["extra_writable_dirs"] = case.writable_dirs
        return settings | dict(self.settings)


def _trial_of(result: Result, run: Run) -> Trial:
    trial = Trial(
        outcome="passed",
        status=result.status,
        text=result.text,
        data=result.data,
        cost_usd=result.usage.cost_usd,
    )
    for call in calls_in(run):
        trial.calls.append(Call.model_validate(call, from_attributes=True))
    for entry in run.transcript():
        if entry["type"] == "notice" and entry.get("level") == "warning":
            trial.warnings.append(entry["text"])
    return trial
