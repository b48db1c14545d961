"""What keeps jobs from running, for a person who was not there to see the worker's log."""

import sqlalchemy as sa

from agentkit_jobs import jobs, tables
from agentkit_jobs.database import Database
from agentkit_jobs.triggers import store


def missing_worker(database: Database) -> list[str]:
    """A warning, if there is work for a worker and none is alive."""
    work = {
        "jobs": (tables.jobs, tables.jobs.c.status.in_(jobs.LIVE)),
        "schedules": (tables.schedules, ~tables.schedules.c.is_paused),
        "triggers": (tables.triggers, sa.true()),
    }
    waiting = []
    with database.begin() as connection:
        if _count(connection, tables.workers, tables.workers.c.expires > database.now(connection)):
            return []
        for name, (table, where) in work.items():
            if count := _count(connection, table, where):
                waiting.append(f"{name}: {count}")
    if not waiting:
        return []
    return [f"No worker is running ({', '.join(waiting)}). Start `agentkit jobs worker`."]


def held_up_triggers(database: Database) -> list[str]:
    held_up = [trigger for trigger in store.every(database) if trigger.problem]
    return [f"The trigger {trigger.name}: {trigger.problem}" for trigger in held_up]


def _count(connection: sa.Connection, table: sa.Table, where: sa.ColumnElement[bool]) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(table).where(where)) or 0
