"""Every trial of an eval, as an experiment of pydantic-evals."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pydantic_evals
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from pydantic_evals.reporting import ReportCase, ReportCaseFailure

from agentkit_evals.cases import Case
from agentkit_evals.expectations import unmet
from agentkit_evals.results import CaseResult, ModelResult, Trial
from agentkit_evals.trials import TrialRunner

_Reported = ReportCase[Case, Trial, None] | ReportCaseFailure[Case, Trial, None]


@dataclass
class MeetsExpectations(Evaluator[Case, Trial, None]):
    """Adds to a finished trial's problems the expectations that it does not meet."""

    def evaluate(self, ctx: EvaluatorContext[Case, Trial, None]) -> bool:
        trial = ctx.output
        if trial.outcome != "passed":
            return False
        trial.problems[:0] = unmet(ctx.inputs.expect, trial)
        return not trial.problems


async def run_cases(
    cases: Sequence[Case],
    runner: TrialRunner,
    *,
    repeat: int,
    concurrency: int,
    has_progress_bar: bool,
    on_trial: Callable[[str, Trial], None],
) -> ModelResult:
    """Run and judge each case `repeat` times. `on_trial` hears of each trial as it ends."""
    trials: dict[str, list[Trial]] = {case.name: [] for case in cases}

    class Collector(pydantic_evals.CaseLifecycle[Case, Trial, None]):
        """Takes each trial as soon as it has been judged."""

        async def teardown(self, result: _Reported | None) -> None:
            if result:
                trial = _judged(result)
                trials[result.inputs.name].append(trial)
                on_trial(result.inputs.name, trial)

    dataset = pydantic_evals.Dataset[Case, Trial, None](
        name=str(runner.agent),
        cases=[pydantic_evals.Case(name=case.name, inputs=case) for case in cases],
        evaluators=[MeetsExpectations()],
    )
    await dataset.evaluate(
        runner.run,
        task_name="cases",
        repeat=repeat,
        max_concurrency=concurrency,
        progress=has_progress_bar,
        lifecycle=Collector,
    )
    results = []
    for case in cases:
        results.append(CaseResult(name=case.name, digest=_digest(case), trials=trials[case.name]))
    return ModelResult(model=runner.model, cases=results)


def _judged(reported: _Reported) -> Trial:
    """The trial with its final outcome. One whose task or check raised has not passed."""
    if isinstance(reported, ReportCaseFailure):
        return Trial(outcome="error", problems=[reported.error_message])
    trial = reported.output
    for failure in reported.evaluator_failures:
        trial.outcome = "error"
        trial.problems.append(failure.error_message)
    is_met = all(assertion.value for assertion in reported.assertions.values())
    if trial.outcome == "passed" and not is_met:
        trial.outcome = "failed"
    return trial


def _digest(case: Case) -> str:
    written: dict[str, Any] = case.model_dump(mode="json", exclude_defaults=True)
    return hashlib.sha256(json.dumps(written, sort_keys=True).encode()).hexdigest()[:16]
