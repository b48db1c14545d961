"""The `agentkit eval` command."""

import asyncio
import json
import math
import signal
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

from agentkit import Settings, UsageError
from agentkit.extending import find_project, inert, only_for_results, parse_settings
from agentkit_evals import display
from agentkit_evals.cases import MAX_REPEAT, Case
from agentkit_evals.limits import Limits
from agentkit_evals.loading import choose_cases, load_suite
from agentkit_evals.results import FORMAT, Report, Trial
from agentkit_evals.trials import TrialRunner


def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", help="The cases, in TOML.")],
    case: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this case. Repeat it for more.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="NAME", help="The model. Give two to compare them.")
    ] = None,
    repeat: Annotated[
        int | None, Option(metavar="N", min=1, max=MAX_REPEAT, help="Trials of each case.")
    ] = None,
    concurrency: Annotated[int, Option(metavar="N", min=1, max=64, help="Trials at once.")] = 4,
    max_budget: Annotated[float | None, Option(metavar="USD", help="For the whole eval.")] = None,
    save: Annotated[Path | None, Option(metavar="RESULT", help="Keep the result here.")] = None,
    against: Annotated[
        Path | None, Option(metavar="RESULT", help="Show a saved result beside this one.")
    ] = None,
    output: Annotated[Literal["text", "json"], Option(help="What to print.")] = "text",
    from_run: Annotated[
        str | None,
        Option(metavar="RUN", help="Run nothing: add a case from this run, named by --case."),
    ] = None,
    project: Annotated[Path | None, Option(metavar="DIR", help="The project's folder.")] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting for each trial, or config.KEY."),
    ] = None,
) -> None:
    """Try an agent on a file of cases, with the real model and no outside effects.

    It exits 0 if every trial passed, 1 if an expectation failed, 2 for a mistake in the file,
    3 if the model's service failed, and 4 if a budget stopped it.
    """
    root = find_project(project)
    if from_run:
        from agentkit_evals.from_run import add_case

        for note in add_case(file, from_run, root, case or []):
            _say(note)
        return

    suite = load_suite(file)
    cases = choose_cases(suite, case or [])
    earlier = Report.load(against) if against else None
    _check_destination(save, file)
    limits = Limits(_budget(max_budget) or suite.max_budget_usd)
    agent = _agent(suite.agent, file)
    runners = []
    for settings in _settings_by_model(assignments or [], model or []):
        runners.append(TrialRunner(agent, root, settings, limits))

    report = Report(agent=suite.agent, started=datetime.now(UTC), models=[])
    with only_for_results():
        asyncio.run(_run(report, file, cases, runners, repeat or suite.repeat, concurrency))
    if output == "json":
        print(json.dumps({"format": FORMAT, **report.model_dump(mode="json")}), flush=True)
        _say(display.totals(report))
    else:
        display.show(report, earlier)
    if save:
        report.save(save)
    raise Exit(report.exit_code)


async def _run(
    report: Report,
    file: Path,
    cases: Sequence[Case],
    runners: Sequence[TrialRunner],
    repeat: int,
    concurrency: int,
) -> None:
    """Add each model's result to the report."""
    for runner in runners:
        await runner.prepare(cases, file)
    from agentkit_evals.evaluation import run_cases  # pydantic-evals takes a second to import.

    watching = asyncio.create_task(_stop_on_signal(runners[0].limits))
    is_terminal = sys.stderr.isatty()

    def tell(name: str, trial: Trial) -> None:
        if not is_terminal:
            _say(f"- {name}: {display.WORDS[trial.outcome]}")

    for runner in runners:
        result = await run_cases(
            cases,
            runner,
            repeat=repeat,
            concurrency=concurrency,
            has_progress_bar=is_terminal,
            on_trial=tell,
        )
        report.models.append(result)
    watching.cancel()


async def _stop_on_signal(limits: Limits) -> None:
    """End the trials under way and skip the rest, so that what was paid for is still reported."""
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await signalled.wait()
    await limits.stop("interrupted", "The eval was interrupted.")


def _agent(name: str, file: Path) -> str | Path:
    """An installed name, or a markdown agent's path from the eval file."""
    if name.lower().endswith(".md"):
        return file.absolute().parent / name
    return name


def _budget(amount: float | None) -> float | None:
    if amount is not None and not 0 < amount < math.inf:
        raise UsageError("--max-budget: give a number of dollars above 0.")
    return amount


def _check_destination(save: Path | None, file: Path) -> None:
    """Before anything is spent."""
    if save is None:
        return
    if save.is_dir() or not save.parent.is_dir() or save.resolve() == file.resolve():
        raise UsageError(f"--save {save}: name a file of its own, in a folder that exists.")


def _settings_by_model(assignments: list[str], models: list[str]) -> list[dict[str, Any]]:
    """What the command line sets, once for each model."""
    settings = parse_settings(assignments)
    known = {"config", *Settings.model_fields} - {"project"}
    for key in settings:
        if key not in known:
            raise UsageError(f"--set {key}: unknown key. The agent's own go as config.KEY.")
    if not models:
        return [settings]
    return [{**settings, "model": model} for model in models]


def _say(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)
