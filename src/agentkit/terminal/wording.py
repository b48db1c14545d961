"""Figures and states, in a person's words."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from agentkit.asking import Question
from agentkit.events import Usage
from agentkit.i18n import _
from agentkit.terminal.theme import Look

if TYPE_CHECKING:
    from agentkit.runs import Run


def money(usd: float) -> str:
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 0.1 else f"${usd:.2f}"


def summary(run: str, usage: Usage) -> str:
    tokens = f"{usage.input_tokens + usage.output_tokens:,}"
    return _("{run} · {cost} · {tokens} tokens", run=run, cost=money(usage.cost_usd), tokens=tokens)


def option_lines(question: Question, look: Look) -> list[str]:
    options = (look.words(option).replace("\n", " ") for option in question.options)
    return [f"  {number}  {option}" for number, option in enumerate(options, 1)]


def how_to_answer(question: Question) -> str:
    if question.kind != "choice":
        return _("Type a number. Other words mean no, and go to the agent as your reason.")
    if question.multiple:
        return _("Type one or more numbers, or your own answer.")
    return _("Type a number, or your own answer.") if question.options else _("Type your answer.")


def run_choices(runs: "list[Run]", look: Look) -> list[str]:
    """One aligned line for each run: agent, age, status, cost and title."""
    rows = [
        [
            look.words(cell)
            for cell in (r.agent, _age(r.updated), _status(r), money(r.usage.cost_usd), r.title)
        ]
        for r in runs
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _age(moment: datetime) -> str:
    minutes = max(0, int((datetime.now(UTC) - moment).total_seconds()) // 60)
    if minutes < 120:
        return _("{count} min ago", count=minutes)
    if minutes < 48 * 60:
        return _("{count} h ago", count=minutes // 60)
    return _("{count} days ago", count=minutes // (24 * 60))


def _status(run: "Run") -> str:
    return {
        "running": _("running"),
        "done": _("done"),
        "failed": _("failed"),
        "provider_error": _("provider error"),
        "limit": _("limit reached"),
        "parked": _("waiting"),
        "refused": _("refused"),
        "interrupted": _("interrupted"),
    }[run.status]
