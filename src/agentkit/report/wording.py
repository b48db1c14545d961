"""The parts of a report that read the same on a terminal and on a phone."""

from datetime import datetime
from typing import Any

from agentkit.i18n import _, translate
from agentkit.notify.message import MAX_BODY_LENGTH, Notification, one_line
from agentkit.notify.wording import Wording
from agentkit.report.facts import Report
from agentkit.terminal.wording import money

_LINE_LENGTH = 100
_SHOWN = 3


def period(report: Report) -> str:
    since = datetime.fromisoformat(report.since).astimezone()
    return _("Since {time}", time=f"{since:%Y-%m-%d %H:%M %Z}")


def totals(report: Report) -> str:
    """How many runs there were, and their cost."""
    count = sum(report.runs.values())
    return _("Runs: {count} · {cost}", count=count, cost=money(report.cost_usd))


def statuses(report: Report) -> str:
    return " · ".join(f"{count} {status}" for status, count in report.runs.items())


def budget_amount(budget: dict[str, Any]) -> str:
    spent = money(budget["spent_usd"])
    return _("{spent} of {limit}", spent=spent, limit=money(budget["limit_usd"]))


def gist(question: dict[str, Any]) -> str:
    """A question's title, and enough of its detail to tell it from others like it."""
    first_line = question["detail"].partition("\n")[0]
    return f"{question['title']} {first_line[:_LINE_LENGTH]}".rstrip()


def as_notification(report: Report, wording: Wording) -> Notification:
    """The report in a few lines, with all of it for a command."""
    lines = [period(report), totals(report), statuses(report)]
    spending = [f"{agent} {money(cost)}" for agent, cost in report.by_agent.items()]
    lines.append(one_line(" · ".join(spending), _LINE_LENGTH))
    for budget in report.budgets[:_SHOWN]:
        whose = one_line(budget["agent"], _LINE_LENGTH) if budget["agent"] else _("all agents")
        lines.append(_("Today, {agent}: {amount}", agent=whose, amount=budget_amount(budget)))
    lines += [one_line(warning, _LINE_LENGTH) for warning in report.warnings[:_SHOWN]]
    if report.undelivered:
        lines.append(_("Notifications not delivered: {count}", count=len(report.undelivered)))
    if report.waiting:
        lines.append(_("Waiting for you: {count}", count=len(report.waiting)))
        lines += [_item(run, gist(run["question"])) for run in report.waiting[:_SHOWN]]
    if report.failures:
        lines.append(_("Did not finish: {count}", count=len(report.failures)))
        lines += [_item(run, run["error"] or run["status"]) for run in report.failures[:_SHOWN]]
    if report.denials:
        lines.append(_("Refused calls: {count}", count=len(report.denials)))
    if report.changed_files:
        lines.append(_("Changed files: {count}", count=len(report.changed_files)))
    if report.missing:
        lines.append(_("Part of this report is missing."))
    link = wording.link_to("inbox")
    body = "\n".join(translate(line, wording.language) for line in lines if line)
    ending = f"\n{link}" if link else ""
    return Notification(
        event="report",
        title=wording.titled(_("Report")),
        body=body[: MAX_BODY_LENGTH - len(ending)] + ending,
        details={"project": str(wording.project), "link": link, "report": vars(report)},
    )


def _item(run: dict[str, str], text: str) -> str:
    line = one_line(f"{run['agent']}: {text}", _LINE_LENGTH)
    return f"│ {line}"
