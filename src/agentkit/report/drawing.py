"""A report on a terminal: what needs the person first, and then what it cost."""

import shutil
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import islice

from agentkit.i18n import _
from agentkit.report.facts import Report
from agentkit.report.wording import budget_amount, gist, period, statuses, totals
from agentkit.terminal.screen import Screen
from agentkit.terminal.wording import age, money

_SHOWN = 10
_MAX_BAR_WIDTH = 40
_MAX_DAYS_FILLED_IN = 31
_EIGHTHS = " ▏▎▍▌▋▊▉"


def draw(report: Report, screen: Screen) -> None:
    screen.say(period(report), "muted")
    screen.say(totals(report), "person")
    if report.runs:
        screen.say(statuses(report))
    for warning in report.warnings:
        screen.say(warning, "error")
    _draw_waiting(report, screen)
    _draw_failures(report, screen)
    _draw_undelivered(report, screen)
    _draw_budgets(report, screen)
    _draw_bars(_("Spend by day"), _every_day(report.by_day), screen)
    _draw_bars(_("Spend by agent"), report.by_agent, screen)
    _draw_denials(report, screen)
    _draw_changed_files(report, screen)


def _draw_waiting(report: Report, screen: Screen) -> None:
    rows = []
    for run in report.waiting:
        question = run["question"]
        asked = datetime.fromisoformat(question["asked"] or run["updated"])
        rows.append([run["run"], run["agent"], age(asked), gist(question)])
    _draw_list(_("Waiting for you: {count}", count=len(rows)), rows, screen, "warning")
    if rows:
        screen.say(_("  To answer: agentkit inbox"), "muted")


def _draw_failures(report: Report, screen: Screen) -> None:
    """Failures with the same cause are drawn once, as the latest, with up to four lines of it."""
    alike = defaultdict(list)
    for run in report.failures:
        alike[run["agent"], run["status"], run["error"]].append(run)
    if alike:
        screen.say()
        screen.say(_("Did not finish: {count}", count=len(report.failures)), "error")
    for latest, *others in islice(alike.values(), _SHOWN):
        status = f"{latest['status']} ({len(others) + 1}×)" if others else latest["status"]
        screen.columns([["", latest["run"], latest["agent"], status, latest["title"]]])
        for line in textwrap.wrap(latest["error"] or "", _columns() - 5, max_lines=4):
            screen.say(f"    {line}", "muted")
    _say_how_many_more(len(alike), screen)


def _draw_undelivered(report: Report, screen: Screen) -> None:
    causes = Counter((one["destination"] or "", one["error"]) for one in report.undelivered)
    rows = []
    for (destination, error), count in causes.most_common():
        rows.append([f"{count}×", destination, error or _("On its way.")])
    heading = _("Notifications not delivered: {count}", count=len(report.undelivered))
    _draw_list(heading, rows, screen, "error")


def _draw_denials(report: Report, screen: Screen) -> None:
    alike = Counter((one["agent"], one["tool"], one["reason"]) for one in report.denials)
    rows = [[f"{count}×", *denial] for denial, count in alike.most_common()]
    _draw_list(_("Refused calls: {count}", count=len(report.denials)), rows, screen, "accent")


def _draw_changed_files(report: Report, screen: Screen) -> None:
    rows = [[one["run"], one["agent"], one["path"]] for one in report.changed_files]
    _draw_list(_("Changed files: {count}", count=len(rows)), rows, screen, "accent")


def _draw_list(heading: str, rows: Sequence[list[str]], screen: Screen, role: str) -> None:
    if not rows:
        return
    screen.say()
    screen.say(heading, role)
    screen.columns([["", *row] for row in rows[:_SHOWN]])
    _say_how_many_more(len(rows), screen)


def _say_how_many_more(count: int, screen: Screen) -> None:
    if count > _SHOWN:
        screen.say(_("  {count} more, in --output json", count=count - _SHOWN), "muted")


def _draw_budgets(report: Report, screen: Screen) -> None:
    if not report.budgets:
        return
    rows = []
    for budget in report.budgets:
        share = min(1, budget["spent_usd"] / budget["limit_usd"])
        gauge = ("█" * int(share * _bar_width())).ljust(_bar_width(), "░")
        rows.append(["", budget["agent"] or _("all agents"), budget_amount(budget), gauge])
    screen.say()
    screen.say(_("Today's budget"), "accent")
    screen.columns(rows)


def _draw_bars(heading: str, costs: Mapping[str, float], screen: Screen) -> None:
    highest = max(costs.values(), default=0)
    if highest <= 0:
        return
    screen.say()
    screen.say(heading, "accent")
    screen.columns([["", name, money(cost), _bar(cost / highest)] for name, cost in costs.items()])


def _bar(share: float) -> str:
    """A bar to an eighth of a cell. Any cost at all shows."""
    if share <= 0:
        return ""
    cells, eighths = divmod(max(1, round(share * _bar_width() * 8)), 8)
    return "█" * cells + _EIGHTHS[eighths].strip()


def _bar_width() -> int:
    return max(10, min(_MAX_BAR_WIDTH, _columns() - 40))


def _columns() -> int:
    return max(20, shutil.get_terminal_size().columns)


def _every_day(by_day: Mapping[str, float]) -> dict[str, float]:
    """In a short period, a day that cost nothing has its row too."""
    days = [date.fromisoformat(day) for day in by_day]
    span = (days[-1] - days[0]).days if days else 0
    if 0 < span < _MAX_DAYS_FILLED_IN:
        days = [days[0] + timedelta(number) for number in range(span + 1)]
    return {day.isoformat(): by_day.get(day.isoformat(), 0) for day in days}
