"""Gathering a report: from run folders, the spending log, run sources and the outbox."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from agentkit.errors import AgentkitError, blaming, describe
from agentkit.inbox.questions import Inbox
from agentkit.notify.outbox import every_outbox, posted_at
from agentkit.project.config.daily_limits import daily_limits
from agentkit.project.config.layers import file_layers, variable_layer
from agentkit.project.files.workspace import Workspace
from agentkit.report.activity import Activity, activity_of, local_activity
from agentkit.runs import Charge, Run
from agentkit.runs.history import History
from agentkit.runs.reading import describe_run
from agentkit.runs.spending import last_midnight

FAILURES = ("failed", "provider_error", "limit", "refused", "interrupted")


@dataclass
class Report:
    """The fields of `agentkit report --output json`. docs/unattended.md describes each."""

    since: str
    runs: dict[str, int] = field(default_factory=dict)
    cost_usd: float = 0
    by_agent: dict[str, float] = field(default_factory=dict)
    by_day: dict[str, float] = field(default_factory=dict)
    by_day_and_agent: dict[str, dict[str, float]] = field(default_factory=dict)
    budgets: list[dict[str, Any]] = field(default_factory=list)
    waiting: list[dict[str, Any]] = field(default_factory=list)
    failures: list[dict[str, Any]] = field(default_factory=list)
    denials: list[dict[str, Any]] = field(default_factory=list)
    changed_files: list[dict[str, Any]] = field(default_factory=list)
    undelivered: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Why part of the report could not be read."""


def gather(workspace: Workspace, since: datetime, agents: Container[str] | None = None) -> Report:
    """The report on all that has happened since that moment. Open questions count at any age.

    With `agents` it tells of those alone, and leaves out what concerns the whole project.
    """

    def is_shown(agent: str | None) -> bool:
        return agents is None or agent in agents

    report = Report(since.isoformat(timespec="seconds"))
    history = History(workspace)
    activities = {one.run: one for one in local_activity(workspace, since, report.missing.append)}
    charges = list(history.log.charges(since))
    try:
        for source in history.sources:
            with blaming(f"The run source '{source.name}'"):
                charges += source.charges(since)
                if agents is None:
                    report.warnings += source.warnings()
                _add_runs_of_source(source.runs(since), activities, workspace, since)
        report.budgets = [one for one in _budgets(workspace, history) if is_shown(one["agent"])]
    except AgentkitError as error:
        report.missing.append(describe(error))
    charges = [charge for charge in charges if is_shown(charge.agent)]
    shown = [one for one in activities.values() if is_shown(one.agent)]
    newest_first = sorted(shown, key=lambda one: one.updated, reverse=True)
    _add_runs(report, newest_first)
    _add_spending(report, [*charges, *_never_charged(newest_first, charges, since)])
    waiting = Inbox(workspace).waiting(lambda error: report.missing.append(describe(error)))
    report.waiting = [describe_run(run) for run in waiting if is_shown(run.agent)]
    if agents is None:
        report.undelivered = _undelivered(workspace)
    report.missing = list(dict.fromkeys(report.missing))
    return report


def _add_runs_of_source(
    runs: Iterable[Run], activities: dict[str, Activity], workspace: Workspace, since: datetime
) -> None:
    """Use a source's copy of each run, unless the source has finished and this copy is newer."""
    for run in runs:
        local = activities.get(run.id)
        if local is None or local.updated <= run.updated or run.status in ("running", "parked"):
            activities[run.id] = activity_of(run, workspace, since)


def _add_runs(report: Report, activities: list[Activity]) -> None:
    report.runs = dict(Counter(one.status for one in activities).most_common())
    for one in activities:
        named = {"run": one.run, "agent": one.agent}
        if one.status in FAILURES:
            ending = {"status": one.status, "error": one.error, "title": one.title}
            report.failures.append({**named, **ending, "updated": one.updated.isoformat()})
        report.denials += [named | denial for denial in one.denials]
        report.changed_files += [{"path": path, **named} for path in one.changed_files]


def _never_charged(
    activities: list[Activity], charges: list[Charge], since: datetime
) -> Iterable[Charge]:
    """The costs of runs that no log has, as they were made before there was one, or moved here."""
    charged = {charge.run for charge in charges}
    for one in activities:
        if one.cost_usd and one.created >= since and not one.is_fork and one.run not in charged:
            yield Charge(one.updated, one.run, one.agent, one.cost_usd)


def _add_spending(report: Report, charges: list[Charge]) -> None:
    by_agent: dict[str, float] = defaultdict(float)
    by_day: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for charge in charges:
        by_agent[charge.agent] += charge.cost_usd
        by_day[charge.time.astimezone().date().isoformat()][charge.agent] += charge.cost_usd
    costliest_first = sorted(by_agent, key=by_agent.__getitem__, reverse=True)
    report.cost_usd = round(sum(by_agent.values()), 8)
    report.by_agent = {agent: round(by_agent[agent], 8) for agent in costliest_first}
    for day, costs in sorted(by_day.items()):
        report.by_day[day] = round(sum(costs.values()), 8)
        report.by_day_and_agent[day] = {agent: round(cost, 8) for agent, cost in costs.items()}


def _budgets(workspace: Workspace, history: History) -> list[dict[str, Any]]:
    """Each daily budget in the config, with what today has cost. The project's has no `agent`."""
    layers = [*file_layers(workspace), variable_layer(workspace.env)]
    limits: dict[str | None, float | None] = {None: daily_limits(layers).project}
    for agent in sorted({layer.agent for layer in layers if layer.agent}):
        limits[agent] = daily_limits(layer for layer in layers if layer.agent == agent).agent
    if not any(limits.values()):
        return []
    spent = history.spent(last_midnight())
    budgets = []
    for name, limit in limits.items():
        cost = spent.get(name, 0) if name else sum(spent.values())
        if limit:
            budgets.append({"agent": name, "limit_usd": limit, "spent_usd": round(cost, 8)})
    return budgets


def _undelivered(workspace: Workspace) -> list[dict[str, Any]]:
    """The notifications that have yet to arrive. `error` is None if no attempt has failed."""
    undelivered = []
    for outbox in every_outbox(workspace):
        status = outbox.status()
        for path in outbox.pending():
            try:
                queued = datetime.fromtimestamp(posted_at(path), UTC)
                notification = outbox.read(path)
            except FileNotFoundError:  # It has just been delivered.
                continue
            undelivered.append(
                {
                    "destination": status.destination or None,
                    "error": status.error,
                    "title": notification.title,
                    "run": notification.details.get("run"),
                    "queued": queued.isoformat(timespec="seconds"),
                }
            )
    return undelivered
