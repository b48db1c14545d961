"""Bringing the tables of an earlier release up to date."""

import json
import zlib

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn

from agentkit import UsageError
from agentkit_jobs import spending, tables
from agentkit_jobs.task import is_path


def migrate(connection: sa.Connection, found: int) -> None:
    """Change tables of the format `found` to the present one, within the caller's transaction."""
    if found > tables.FORMAT:
        raise UsageError(
            f"The jobs database has format {found}, and this release reads {tables.FORMAT}. "
            "See docs/install.md to upgrade."
        )
    if found < 2:
        _wrap_answers(connection)
    if found < 3:
        _add_format_3_columns(connection)
        _charge_past_jobs(connection)
    connection.execute(tables.formats.update().values(format=tables.FORMAT))


def _wrap_answers(connection: sa.Connection) -> None:
    """In format 1 an answer was only its text. Since format 2 it is a JSON object."""
    columns = tables.jobs.c
    answered = sa.select(columns.id, columns.answer).where(columns.answer.is_not(None))
    for id, text in connection.execute(answered.with_for_update()).all():
        wrapped = json.dumps({"text": text})
        connection.execute(tables.jobs.update().where(columns.id == id).values(answer=wrapped))


def _add_format_3_columns(connection: sa.Connection) -> None:
    """Format 3 adds triggers, charges, and the time of each job's latest change."""
    columns = tables.jobs.c
    added = [
        columns.agent_name,
        columns.updated,
        columns.trigger,
        columns.file,
        columns.traceparent,
        columns.waits_for_budget,
        tables.workers.c.checkout,
    ]
    for column in added:
        definition = CreateColumn(column).compile(connection)
        connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {definition}")
    connection.execute(tables.jobs.update().values(updated=columns.created, waits_for_budget=False))
    tables.metadata.create_all(connection)
    for index in tables.jobs.indexes:
        index.create(connection, checkfirst=True)


def _charge_past_jobs(connection: sa.Connection) -> None:
    """Earlier formats did not record when a job spent its cost, so it counts from its creation."""
    columns = tables.jobs.c
    query = sa.select(columns.id, columns.created, columns.run, columns.agent, columns.cost_usd)
    query = query.where(columns.run.is_not(None), columns.cost_usd != 0)
    for id, created, run, agent, cost_usd in connection.execute(query).all():
        if is_path(agent):
            agent = _agent_of(connection, run) or agent
            connection.execute(
                tables.jobs.update().where(columns.id == id).values(agent_name=agent)
            )
        spending.charge(connection, created, run, agent, cost_usd)


def _agent_of(connection: sa.Connection, run: str) -> str | None:
    """The agent's name in a stored run."""
    columns = tables.files.c
    query = sa.select(columns.content).where(columns.run == run, columns.path == b"run.json")
    content = connection.scalar(query)
    return json.loads(zlib.decompress(content))["agent"] if content else None
