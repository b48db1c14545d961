"""Jobs in the shape of the host's runs. The database has the last word, not a local folder."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from agentkit import Answer, UsageError
from agentkit.events import Usage
from agentkit.runs import Run, find_run
from agentkit_jobs import jobs, schedules, tables
from agentkit_jobs.database import Database
from agentkit_jobs.folder import local_path
from agentkit_jobs.location import NAME, quotes_password
from agentkit_jobs.task import is_path

_TRANSCRIPT = "transcript.jsonl"
_TITLE_LENGTH = 70
_MOST_MATCHES = 100


@dataclass(frozen=True, kw_only=True)
class JobRun(Run):
    """A job's run, which may never have been on this machine."""

    job: str
    project: Path

    def transcript(self) -> Iterator[dict[str, Any]]:
        with Database.open(self.project) as database:
            lines = _stored_transcript(database, self.id).splitlines()
        for line in lines:
            with suppress(ValueError):  # It was saved while its last line was being written.
                yield json.loads(line)


def parked(project: Path) -> list[Run]:
    with Database.open(project) as database:
        return [_as_run(job, project) for job in jobs.newest(database, "parked")]


def matching(project: Path, ref: str) -> list[Run]:
    """The runs that `ref` names, by the start of their own ids or of their jobs', or as `last`."""
    row = tables.jobs.c
    query = tables.jobs.select().where(row.run.is_not(None))
    query = query.order_by(row.run.desc(), row.created.desc())
    if ref == "last":
        query = query.limit(1)
    else:
        by_run = row.run.startswith(ref, autoescape=True)
        query = query.where(by_run | row.id.startswith(ref, autoescape=True)).limit(_MOST_MATCHES)
    with Database.open(project) as database:
        latest: dict[str | None, jobs.Job] = {}
        for job in jobs.select(database, query):
            latest.setdefault(job.run, job)  # A heartbeat's jobs share one run.
        found = []
        for job in latest.values():
            if job.id.startswith(ref) or not _is_let_go(database, job, project):
                found.append(_as_run(job, project))
    return found


def answer(project: Path, run: Run, given: Answer) -> bool:
    assert isinstance(run, JobRun)
    assert run.question
    if quotes_password(repr(given)):
        raise UsageError("That holds the database's password, and would be stored.")
    with Database.open(project) as database:
        return jobs.answer(database, run.job, run.question.id, given)


def _is_let_go(database: Database, job: jobs.Job, project: Path) -> bool:
    """Whether the run is an ordinary one here: no worker will resume it, and this copy is whole."""
    assert job.run
    if job.status in (*jobs.LIVE, "parked"):
        return False
    with database.begin() as connection:
        schedule = schedules.of_job(connection, job)
    if schedule and schedule.continues:
        return False
    local = local_path(project, job.run) / _TRANSCRIPT
    return local.exists() and local.read_bytes().startswith(_stored_transcript(database, job.run))


def _as_run(job: jobs.Job, project: Path) -> Run:
    assert job.run
    is_asking = job.status == "parked" or (job.status in jobs.LIVE and job.answer is not None)
    status: Any = "running" if job.status in jobs.LIVE else job.status
    created = datetime.fromtimestamp(job.created, UTC)
    run = JobRun(
        id=job.run,
        job=job.id,
        project=project,
        folder=local_path(project, job.run),
        owner=NAME,
        agent=job.agent,
        agent_file=job.agent if is_path(job.agent) else None,
        options=job.settings,
        title=" ".join(job.prompt.split())[:_TITLE_LENGTH],
        status=status,
        error=job.error,
        created=created,
        updated=created,
        usage=Usage(cost_usd=job.cost_usd),
        question=job.asked_question if is_asking else None,
        answer=job.given_answer if is_asking else None,
    )
    with suppress(UsageError):  # A local copy knows more than the job's row does.
        copy = find_run(job.run, project)
        run = replace(run, agent=copy.agent, title=copy.title, updated=copy.updated)
        if copy.usage.cost_usd >= job.cost_usd:
            run = replace(run, usage=copy.usage)
    return run


def _stored_transcript(database: Database, run: str) -> bytes:
    row = tables.files.c
    query = sa.select(row.content).where(row.run == run, row.path == _TRANSCRIPT.encode())
    with database.begin() as connection:
        content = connection.scalar(query)
    return zlib.decompress(content) if content else b""
