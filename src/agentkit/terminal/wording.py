"""Formatting costs, runs and questions for people to read."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from agentkit.asking import Question, asks_consent
from agentkit.events import Usage
from agentkit.i18n import _
from agentkit.terminal.theme import Look

if TYPE_CHECKING:
    from agentkit.runs import Run


def money(usd: float) -> str:
    """A cost in dollars, with four decimals if it is under ten cents."""
    if 0 < usd < 0.0001:
        return "<$0.0001"
    if 0 < usd < 0.1:
        return f"${usd:.4f}"
    return f"${usd:.2f}"


def summary(run: str, usage: Usage) -> str:
    """A run's id, cost and tokens, on one line."""
    tokens = f"{usage.input_tokens + usage.output_tokens:,}"
    return _("{run} · {cost} · {tokens} tokens", run=run, cost=money(usage.cost_usd), tokens=tokens)


def option_lines(question: Question, look: Look) -> list[str]:
    """One numbered line for each of a question's options."""
    lines = []
    for number, option in enumerate(question.options, 1):
        label = look.words(option).replace("\n", " ")
        lines.append(f"  {number}  {label}")
    return lines


def how_to_answer(question: Question) -> list[str]:
    """The lines that tell a person at a terminal what they can type."""
    lines = [_what_to_type(question)]
    if question.schema is not None and question.arguments:
        lines.append(_("To change an argument first, type: set NAME=VALUE"))
    return lines


def _what_to_type(question: Question) -> str:
    if asks_consent(question):
        return _("Type a number. Other words mean no, and go to the agent as your reason.")
    if question.multiple:
        return _("Type one or more numbers, or your own answer.")
    if question.options:
        return _("Type a number, or your own answer.")
    return _("Type your answer.")


def run_choices(runs: "list[Run]", look: Look) -> list[str]:
    """One aligned line for each run: agent, age, status, cost and title."""
    rows = []
    for run in runs:
        cells = (run.agent, age(run.updated), _status(run), money(run.usage.cost_usd), run.title)
        rows.append([look.words(cell) for cell in cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        padded = map(str.ljust, row, widths)
        lines.append("  ".join(padded).rstrip())
    return lines


def age(moment: datetime) -> str:
    """How long ago that was, such as "5 min ago"."""
    elapsed = datetime.now(UTC) - moment
    minutes = max(0, int(elapsed.total_seconds()) // 60)
    if minutes < 120:
        return _("{count} min ago", count=minutes)
    if minutes < 48 * 60:
        return _("{count} h ago", count=minutes // 60)
    return _("{count} days ago", count=minutes // (24 * 60))


def _status(run: "Run") -> str:
    names = {
        "running": _("running"),
        "done": _("done"),
        "failed": _("failed"),
        "provider_error": _("provider error"),
        "limit": _("limit reached"),
        "parked": _("waiting"),
        "refused": _("refused"),
        "interrupted": _("interrupted"),
    }
    return names[run.status]
