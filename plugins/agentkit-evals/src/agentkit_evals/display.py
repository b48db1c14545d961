"""A report as a person reads it: a table, what went wrong, and the totals."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from agentkit.extending import inert
from agentkit_evals.results import CaseResult, ModelResult, Outcome, Report, Trial

WORDS: dict[Outcome, str] = {
    "passed": "passed",
    "failed": "failed",
    "provider_error": "met a provider error",
    "limit": "stopped by a budget",
    "interrupted": "interrupted",
    "error": "could not run",
}
_WIDTH_IN_A_LOG = 200


def show(report: Report, earlier: Report | None) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_LOG
    console.print(_table(report, earlier))
    for line in _details(report):
        print(inert(line))
    print(totals(report), flush=True)


def totals(report: Report) -> str:
    counts = report.outcomes
    parts = [f"{counts[outcome]} {words}" for outcome, words in WORDS.items() if counts[outcome]]
    return f"Trials: {', '.join(parts)}."


def _table(report: Report, earlier: Report | None) -> Table:
    """A column for each model, the earlier result's first. The last is compared with the first."""
    table = Table("Case", box=box.SIMPLE_HEAD, pad_edge=False)
    columns: list[ModelResult] = []
    if earlier:
        for result in earlier.models:
            columns.append(result)
            when = earlier.started.astimezone()
            table.add_column(Text(inert(f"{result.model}, {when:%Y-%m-%d %H:%M}")))
    for result in report.models:
        columns.append(result)
        table.add_column(Text(inert(result.model)))
    if len(columns) > 1:
        table.add_column("Change")

    by_name = [{case.name: case for case in result.cases} for result in columns]
    names: dict[str, CaseResult] = {}
    for cases in reversed(by_name):
        names |= cases
    for name in names:
        found = [cases.get(name) for cases in by_name]
        cells = [_score(case.trials) if case else "-" for case in found]
        if len(columns) > 1:
            cells.append(_change(found[0], found[-1]))
        table.add_row(Text(inert(name)), *cells)
    table.add_section()
    table.add_row("Passed", *(_score(result.trials) for result in columns))
    table.add_row("Cost", *(_cost(result.trials) for result in columns))
    table.add_row("Seconds", *(_seconds(result.trials) for result in columns))
    return table


def _finished(trials: Sequence[Trial]) -> list[bool]:
    """For each trial that finished, whether it passed."""
    return [trial.outcome == "passed" for trial in trials if trial.outcome in ("passed", "failed")]


def _score(trials: Sequence[Trial]) -> str:
    finished = _finished(trials)
    score = f"{sum(finished)}/{len(finished)}"
    if unfinished := len(trials) - len(finished):
        score += f", {unfinished} unfinished"
    return score


def _cost(trials: Sequence[Trial]) -> str:
    return f"${sum(trial.cost_usd for trial in trials):.4f}"


def _seconds(trials: Sequence[Trial]) -> str:
    return f"{sum(trial.seconds for trial in trials):.1f}"


def _change(before: CaseResult | None, after: CaseResult | None) -> str:
    if before is None:
        return "new"
    if after is None:
        return "not run"
    notes = []
    old = _finished(before.trials)
    new = _finished(after.trials)
    # The difference of the two pass rates, multiplied out so that none is divided by zero.
    gain = sum(new) * len(old) - sum(old) * len(new)
    if gain:
        notes.append("better" if gain > 0 else "worse")
    if before.digest != after.digest:
        notes.append("case edited")
    return ", ".join(notes)


def _details(report: Report) -> Iterator[str]:
    """Each problem under its case, and then each warning once."""
    warnings = []
    for result in report.models:
        for case in result.cases:
            problems: Counter[str] = Counter()
            for trial in case.trials:
                problems.update(list(dict.fromkeys(trial.problems)))
                warnings += trial.warnings
            if problems:
                yield f"{case.name}, with {result.model}:"
            for problem, count in problems.items():
                share = f" [{count} of {len(case.trials)}]" if len(case.trials) > 1 else ""
                yield f"  {_on_one_line(problem)}{share}"
    for warning in dict.fromkeys(warnings):
        yield f"Warning: {_on_one_line(warning)}"


def _on_one_line(text: str) -> str:
    """So that nothing from a model or a tool starts a line, where a CI service would obey it."""
    return " ".join(text.splitlines())
