"""Jobs, schedules and triggers, as the host's web page lists them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from agentkit.inbox import JobInfo, ScheduleInfo
from agentkit_jobs import jobs, schedules, tables
from agentkit_jobs.database import Database
from agentkit_jobs.triggers import store

_JOBS_A_QUERY = 200


def every_job(project: Path) -> Iterator[JobInfo]:
    """Newest first, read a batch at a time. No connection is kept between batches."""
    columns = tables.jobs.c
    newest = tables.jobs.select().order_by(columns.created.desc(), columns.id.desc())
    query = newest
    while True:
        with Database.open(project) as database:
            batch = jobs.select(database, query.limit(_JOBS_A_QUERY))
        yield from map(_job_info, batch)
        if len(batch) < _JOBS_A_QUERY:
            return
        last = batch[-1]
        query = newest.where(sa.tuple_(columns.created, columns.id) < (last.created, last.id))


def every_schedule(project: Path) -> list[ScheduleInfo]:
    with Database.open(project) as database:
        by_clock = [_schedule_info(schedule) for schedule in schedules.every(database)]
        by_event = [_trigger_info(trigger) for trigger in store.every(database)]
    return by_clock + by_event


def _job_info(job: jobs.Job) -> JobInfo:
    return JobInfo(
        id=job.id,
        agent=job.agent_label,
        prompt=job.prompt,
        status=job.current_status,
        created=datetime.fromtimestamp(job.created, UTC),
        run=job.run,
        schedule=job.schedule or job.trigger,
        cost_usd=job.cost_usd,
        error=job.error,
    )


def _schedule_info(schedule: schedules.Schedule) -> ScheduleInfo:
    return ScheduleInfo(
        name=schedule.name,
        agent=schedule.agent,
        prompt=schedule.prompt,
        when=f"{schedule.cron} ({schedule.timezone})",
        next=None if schedule.is_paused else datetime.fromtimestamp(schedule.due, UTC),
        is_paused=schedule.is_paused,
        problem=schedule.skipped,
    )


def _trigger_info(trigger: store.Trigger) -> ScheduleInfo:
    return ScheduleInfo(
        name=trigger.name,
        agent=trigger.agent,
        prompt=trigger.prompt,
        when=trigger.watch or f"POST {trigger.path}",
        problem=trigger.problem,
    )
