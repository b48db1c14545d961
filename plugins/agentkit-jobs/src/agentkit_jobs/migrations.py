"""Bringing the tables of an earlier release up to date."""

import json

import sqlalchemy as sa

from agentkit import UsageError
from agentkit_jobs import tables


def migrate(connection: sa.Connection, found: int) -> None:
    """Change tables of the format `found` to the present one, within the caller's transaction."""
    if found > tables.FORMAT:
        raise UsageError(
            f"The jobs database has format {found}, and this release reads {tables.FORMAT}. "
            "Upgrade agentkit-jobs."
        )
    if found < 2:
        _wrap_answers(connection)
    connection.execute(tables.formats.update().values(format=tables.FORMAT))


def _wrap_answers(connection: sa.Connection) -> None:
    """In format 1 an answer was only its text. Since format 2 it is a JSON object."""
    columns = tables.jobs.c
    answered = sa.select(columns.id, columns.answer).where(columns.answer.is_not(None))
    for id, text in connection.execute(answered.with_for_update()).all():
        wrapped = json.dumps({"text": text})
        connection.execute(tables.jobs.update().where(columns.id == id).values(answer=wrapped))
