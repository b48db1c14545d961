"""Schedules, their daily budgets, and the jobs that they start."""

import math
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from agentkit import UsageError
from agentkit_jobs import jobs, tables
from agentkit_jobs.cron import Cron
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task


@dataclass(frozen=True, kw_only=True)
class Schedule:
    name: str
    agent: str
    prompt: str
    settings: dict[str, Any]
    cron: str
    timezone: str
    continues: bool = False
    daily_budget_usd: float | None = None
    owner: str | None = None
    """The agent that made it, if a person did not."""
    is_paused: bool = False
    due: float = 0
    last_job: str | None = None
    skipped: str | None = None
    """Why the latest slot started nothing."""

    @property
    def times(self) -> Cron:
        return Cron(self.cron, self.timezone)


def add(database: Database, schedule: Schedule) -> Schedule:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", schedule.name):
        raise UsageError("A schedule's name is up to 64 letters, digits, dots and dashes.")
    if schedule.daily_budget_usd is not None and not 0 < schedule.daily_budget_usd < math.inf:
        raise UsageError("A daily budget must be more than 0.")
    try:
        with database.begin() as connection:
            now = database.now(connection)
            schedule.times.check(now)
            schedule = replace(schedule, due=schedule.times.after(now))
            connection.execute(tables.schedules.insert().values(asdict(schedule)))
    except sa.exc.IntegrityError:
        raise UsageError(f"A schedule is already named '{schedule.name}'.") from None
    return schedule


def every(database: Database, owner: str | None = None) -> list[Schedule]:
    with database.begin() as connection:
        return _select(connection, _owned(owner))


def set_paused(database: Database, name: str, paused: bool, owner: str | None = None) -> Schedule:
    """Slots that pass during a pause are not made up for."""
    with database.begin() as connection:
        schedule = _named(connection, name, owner)
        if schedule.is_paused and not paused:
            schedule = replace(schedule, due=schedule.times.after(database.now(connection)))
        _update(connection, name, is_paused=paused, due=schedule.due)
    return replace(schedule, is_paused=paused)


def remove(database: Database, name: str, owner: str | None = None) -> None:
    with database.begin() as connection:
        _named(connection, name, owner)
        connection.execute(tables.schedules.delete().where(tables.schedules.c.name == name))


def fire_due(database: Database) -> None:
    """Start one job for each schedule that is due, however many slots it has missed.

    The job and the next slot are written in one transaction, under the schedule's lock.
    """
    with database.begin() as connection:
        now = database.now(connection)
        is_due = (tables.schedules.c.due <= now) & ~tables.schedules.c.is_paused
        query = tables.schedules.select().where(is_due).limit(100).with_for_update(skip_locked=True)
        for schedule in [Schedule(**row) for row in connection.execute(query).mappings()]:
            last = jobs.locked(connection, schedule.last_job) if schedule.last_job else None
            skipped = _obstacle(connection, schedule, last, now)
            _update(connection, schedule.name, due=schedule.times.after(now), skipped=skipped)
            if not skipped:
                task = Task(schedule.agent, schedule.prompt, schedule.settings)
                run = last.run if last and schedule.continues else None
                job = jobs.insert(database, connection, task, schedule.name, run)
                _update(connection, schedule.name, last_job=job.id)


def of_job(connection: sa.Connection, job: jobs.Job) -> Schedule | None:
    found = _select(connection, tables.schedules.c.name == job.schedule) if job.schedule else []
    return found[0] if found else None


def left_today(connection: sa.Connection, schedule: Schedule, now: float) -> float:
    if schedule.daily_budget_usd is None:
        return math.inf
    row = tables.spending.c
    today = (row.schedule == schedule.name) & (row.day == schedule.times.day(now))
    spent: float = connection.scalar(sa.select(row.cost_usd).where(today)) or 0
    return schedule.daily_budget_usd - spent


def charge(database: Database, connection: sa.Connection, schedule: Schedule, usd: float) -> None:
    day = schedule.times.day(database.now(connection))
    row = {"schedule": schedule.name, "day": day, "cost_usd": max(usd, 0)}
    total = tables.spending.c.cost_usd + usd
    connection.execute(database.upsert(tables.spending, row, cost_usd=total))


def describe(schedule: Schedule) -> dict[str, Any]:
    """The schedule as `--output json` prints it."""
    shown = {key: value for key, value in asdict(schedule).items() if key != "due"}
    return shown | {"next": [] if schedule.is_paused else schedule.times.starting(schedule.due, 3)}


def _obstacle(
    connection: sa.Connection, schedule: Schedule, last: jobs.Job | None, now: float
) -> str | None:
    if last and (last.status in jobs.LIVE or (schedule.continues and last.status == "parked")):
        return f"The job {last.id} was still {last.status}."
    return "The day's budget was spent." if left_today(connection, schedule, now) <= 0 else None


def _owned(owner: str | None) -> sa.ColumnElement[bool]:
    return sa.true() if owner is None else tables.schedules.c.owner == owner


def _select(connection: sa.Connection, where: sa.ColumnElement[bool]) -> list[Schedule]:
    query = tables.schedules.select().where(where).order_by(tables.schedules.c.name)
    return [Schedule(**row) for row in connection.execute(query).mappings()]


def _named(connection: sa.Connection, name: str, owner: str | None) -> Schedule:
    query = tables.schedules.select().where(tables.schedules.c.name == name, _owned(owner))
    if row := connection.execute(query.with_for_update()).mappings().first():
        return Schedule(**row)
    raise UsageError(f"No schedule{' of yours' if owner else ''} is named '{name}'.")


def _update(connection: sa.Connection, name: str, **changes: Any) -> None:
    table = tables.schedules
    connection.execute(table.update().where(table.c.name == name).values(changes))
