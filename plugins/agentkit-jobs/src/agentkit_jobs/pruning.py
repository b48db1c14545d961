"""Deleting old jobs, with their stored runs and their workflows."""

from datetime import UTC, datetime

import sqlalchemy as sa

from agentkit_jobs import jobs, tables
from agentkit_jobs.database import Database

_AT_A_TIME = 500
_ENDED_WORKFLOWS = ["SUCCESS", "ERROR", "CANCELLED"]


def prunable(database: Database, ended_before: float) -> list[str]:
    """The ids of the jobs that ended before then, but for a heartbeat's last, which has its run."""
    columns = tables.jobs.c
    schedules = tables.schedules.c
    kept = sa.select(schedules.last_job).where(schedules.continues, schedules.last_job.is_not(None))
    query = sa.select(columns.id).where(
        columns.status.not_in(jobs.UNFINISHED),
        sa.func.coalesce(columns.updated, columns.created) <= ended_before,
        columns.id.not_in(kept),
    )
    with database.begin() as connection:
        return list(connection.scalars(query.order_by(columns.created)))


def prune(database: Database, ids: list[str], ended_before: float) -> None:
    """Delete those jobs, and DBOS's record of every workflow that ended before then."""
    for start in range(0, len(ids), _AT_A_TIME):
        with database.begin() as connection:
            _delete_jobs(connection, ids[start : start + _AT_A_TIME])
    moment = datetime.fromtimestamp(ended_before, UTC).isoformat()
    while ended := database.dbos.list_workflows(
        status=_ENDED_WORKFLOWS,
        completed_before=moment,
        limit=_AT_A_TIME,
        load_input=False,
        load_output=False,
    ):
        database.dbos.delete_workflows([workflow.workflow_id for workflow in ended])


def _delete_jobs(connection: sa.Connection, ids: list[str]) -> None:
    columns = tables.jobs.c
    deleting = tables.jobs.delete().where(columns.id.in_(ids)).returning(columns.run)
    runs = set(connection.scalars(deleting)) - {None}
    runs -= set(connection.scalars(sa.select(columns.run).where(columns.run.in_(runs))))
    connection.execute(tables.files.delete().where(tables.files.c.run.in_(runs)))
    connection.execute(tables.payloads.delete().where(tables.payloads.c.job.in_(ids)))
