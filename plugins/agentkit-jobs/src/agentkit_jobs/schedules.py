"""Schedules, their daily budgets, and the jobs that they start.

DBOS keeps the time, and calls `fire` at each slot. A schedule's `due` makes that start one job,
where DBOS would replay every slot that a frozen worker missed, or tick twice as the clocks go back.
"""

import math
import secrets
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from agentkit import UsageError
from agentkit_jobs import jobs, names, tables
from agentkit_jobs.cron import Cron
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task, check_name

_MISSED_SECONDS = 10


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """One row of the schedules table: a task, and when to start a job for it."""

    name: str
    agent: str
    prompt: str
    settings: dict[str, Any]
    cron: str
    timezone: str
    continues: bool = False
    """Whether it is a heartbeat: all its jobs go to the same run."""
    daily_budget_usd: float | None = None
    owner: str | None = None
    """The agent that made it, if a person did not."""
    is_paused: bool = False
    due: float = 0
    """Its next slot, in seconds since the epoch."""
    last_job: str | None = None
    skipped: str | None = None
    """Why the latest slot started nothing."""

    @property
    def times(self) -> Cron:
        return Cron(self.cron, self.timezone)


def add(database: Database, schedule: Schedule) -> Schedule:
    """Check the schedule and store it. Returns it with its first slot."""
    check_name(schedule.name, "schedule")
    if schedule.daily_budget_usd is not None and not 0 < schedule.daily_budget_usd < math.inf:
        raise UsageError("A daily budget must be more than 0.")
    try:
        with database.begin() as connection:
            now = database.now(connection)
            schedule.times.check(now)
            schedule = replace(schedule, due=schedule.times.after(now))
            connection.execute(tables.schedules.insert().values(asdict(schedule)))
            _tell_dbos(database, connection, schedule.name)
    except sa.exc.IntegrityError:
        raise UsageError(f"A schedule is already named '{schedule.name}'.") from None
    return schedule


def every(database: Database, owner: str | None = None) -> list[Schedule]:
    """All the schedules, or those that the agent `owner` made, in order of name."""
    with database.begin() as connection:
        return _select(connection, _owned_by(owner))


def set_paused(database: Database, name: str, paused: bool, owner: str | None = None) -> Schedule:
    """Pause or resume a schedule. Slots that pass during a pause are not made up for."""
    with database.begin() as connection:
        schedule = _locked(connection, name, owner)
        if schedule.is_paused and not paused:
            now = database.now(connection)
            schedule = replace(schedule, due=schedule.times.after(now))
        _update(connection, name, is_paused=paused, due=schedule.due)
        _tell_dbos(database, connection, name)
    return replace(schedule, is_paused=paused)


def remove(database: Database, name: str, owner: str | None = None) -> None:
    """Delete a schedule. Its jobs stay."""
    with database.begin() as connection:
        _locked(connection, name, owner)
        connection.execute(tables.schedules.delete().where(tables.schedules.c.name == name))
        _tell_dbos(database, connection, name)


def named(database: Database, name: str) -> Schedule | None:
    with database.begin() as connection:
        found = _select(connection, tables.schedules.c.name == name)
    return found[0] if found else None


def fire(database: Database, name: str, slot: float) -> None:
    """Start the job for a slot that DBOS has reached, unless it has been started."""
    with database.begin() as connection:
        now = max(database.now(connection), slot)  # The worker's clock may be ahead.
        columns = tables.schedules.c
        _fire_where(database, connection, (columns.name == name) & (columns.due <= now), now)


def fire_missed(database: Database) -> None:
    """Start one job for each schedule whose slot DBOS let pass, however many slots that was."""
    with database.begin() as connection:
        now = database.now(connection)
        _fire_where(database, connection, tables.schedules.c.due <= now - _MISSED_SECONDS, now)


def of_job(connection: sa.Connection, job: jobs.Job) -> Schedule | None:
    """The schedule that started the job, if one did and it still exists."""
    if not job.schedule:
        return None
    found = _select(connection, tables.schedules.c.name == job.schedule)
    return found[0] if found else None


def left_today(connection: sa.Connection, schedule: Schedule, now: float) -> float:
    """The dollars left of the schedule's daily budget, or infinity if it has none."""
    if schedule.daily_budget_usd is None:
        return math.inf
    columns = tables.spending.c
    today = (columns.schedule == schedule.name) & (columns.day == schedule.times.day(now))
    spent: float = connection.scalar(sa.select(columns.cost_usd).where(today)) or 0
    return schedule.daily_budget_usd - spent


def charge(database: Database, connection: sa.Connection, schedule: Schedule, usd: float) -> None:
    """Add to what the schedule has spent today."""
    day = schedule.times.day(database.now(connection))
    row = {"schedule": schedule.name, "day": day, "cost_usd": max(usd, 0)}
    total = tables.spending.c.cost_usd + usd
    tables.upsert(connection, tables.spending, row, cost_usd=total)


def describe(schedule: Schedule) -> dict[str, Any]:
    """The schedule as `--output json` prints it."""
    fields = asdict(schedule)
    del fields["due"]
    fields["next"] = []
    if not schedule.is_paused:
        fields["next"] = schedule.times.starting(schedule.due, count=3)
    return fields


def _tell_dbos(database: Database, connection: sa.Connection, name: str) -> None:
    """Have a worker bring DBOS's schedule into line with this one, once the change is committed."""
    id = f"schedule/{name}/{secrets.token_hex(6)}"
    database.enqueue(connection, names.SCHEDULE_CHANGE, id, name)


def _fire_where(
    database: Database, connection: sa.Connection, is_due: sa.ColumnElement[bool], now: float
) -> None:
    """Each job and the next slot are written in one transaction, under the schedule's lock."""
    query = tables.schedules.select().where(is_due, ~tables.schedules.c.is_paused).limit(100)
    for row in connection.execute(query.with_for_update(skip_locked=True)).mappings().all():
        _fire(database, connection, Schedule(**row), now)


def _fire(database: Database, connection: sa.Connection, schedule: Schedule, now: float) -> None:
    """Move the schedule to its next slot, and start a job unless this slot must be skipped."""
    last_job = None
    if schedule.last_job:
        last_job = jobs.locked_if_any(connection, schedule.last_job)
    skipped = _reason_to_skip(connection, schedule, last_job, now)
    _update(connection, schedule.name, due=schedule.times.after(now), skipped=skipped)
    if skipped:
        return
    task = Task(schedule.agent, schedule.prompt, schedule.settings)
    run = None
    if last_job and schedule.continues:
        run = last_job.run
    job = jobs.insert(database, connection, task, schedule=schedule.name, run=run)
    _update(connection, schedule.name, last_job=job.id)


def _reason_to_skip(
    connection: sa.Connection, schedule: Schedule, last_job: jobs.Job | None, now: float
) -> str | None:
    if last_job and last_job.status in jobs.UNFINISHED:
        return f"The job {last_job.id} was still {last_job.status}."
    if left_today(connection, schedule, now) <= 0:
        return "The day's budget was spent."
    return None


def _owned_by(owner: str | None) -> sa.ColumnElement[bool]:
    """A filter for one agent's schedules. None stands for a person, who sees them all."""
    if owner is None:
        return sa.true()
    return tables.schedules.c.owner == owner


def _select(connection: sa.Connection, where: sa.ColumnElement[bool]) -> list[Schedule]:
    query = tables.schedules.select().where(where).order_by(tables.schedules.c.name)
    return [Schedule(**row) for row in connection.execute(query).mappings()]


def _locked(connection: sa.Connection, name: str, owner: str | None) -> Schedule:
    """Read a schedule and lock its row. Raises `UsageError` if the owner has none of that name."""
    query = tables.schedules.select().where(tables.schedules.c.name == name, _owned_by(owner))
    row = connection.execute(query.with_for_update()).mappings().first()
    if row:
        return Schedule(**row)
    if owner:
        raise UsageError(f"No schedule of yours is named '{name}'.")
    raise UsageError(f"No schedule is named '{name}'.")


def _update(connection: sa.Connection, name: str, **changes: Any) -> None:
    table = tables.schedules
    connection.execute(table.update().where(table.c.name == name).values(changes))
