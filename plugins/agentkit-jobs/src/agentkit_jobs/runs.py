"""Jobs as the host's `Run` objects. The database is the source of truth, not a local folder."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
_MAX_MATCHES = 100
_TRANSCRIPTS_A_QUERY = 100


@dataclass(frozen=True, kw_only=True)
class JobRun(Run):
    """A job's run, which may never have been on this machine."""

    job: str
    project: Path
    stored_transcript: bytes | None = field(default=None, repr=False)
    """If it was read along with the job."""

    def transcript(self) -> Iterator[dict[str, Any]]:
        """The entries of the transcript that is stored in the database."""
        content = self.stored_transcript
        if content is None:
            with Database.open(self.project) as database:
                content = _stored_transcript(database, self.id)
        for line in content.splitlines():
            with suppress(ValueError):  # It was saved while its last line was being written.
                yield json.loads(line)


def parked(project: Path) -> list[Run]:
    """The runs of the jobs that wait for an answer, newest first."""
    with Database.open(project) as database:
        return [_as_run(job, project) for job in jobs.newest(database, "parked")]


def matching(project: Path, ref: str) -> list[Run]:
    """The runs that `ref` names, by the start of their own ids or of their jobs', or as `last`."""
    found = []
    with Database.open(project) as database:
        for job in _latest_job_of_each_run(database, ref):
            is_named_as_job = job.id.startswith(ref)
            if is_named_as_job or not _has_become_ordinary_run(database, job, project):
                found.append(_as_run(job, project))
        without_run = None if found else jobs.get(database, ref)
        if without_run:  # The report names it so.
            found.append(_from_row(replace(without_run, run=ref), project))
    return found


def updated_since(project: Path, since: datetime) -> Iterator[Run]:
    """The runs of the jobs that have changed since then. A job that had none stands for its own."""
    columns = tables.jobs.c
    is_recent = (columns.updated >= since.timestamp()) | columns.waits_for_budget
    query = tables.jobs.select().where(is_recent).order_by(columns.created)
    with Database.open(project) as database:
        found = jobs.select(database, query)
        latest = {job.run or job.id: job for job in found if _has_news(job)}
        ids = list(latest)
        for start in range(0, len(ids), _TRANSCRIPTS_A_QUERY):
            some = ids[start : start + _TRANSCRIPTS_A_QUERY]
            transcripts = _stored_transcripts(database, some)
            for id in some:
                job = replace(latest[id], run=id)
                if job.waits_for_budget:
                    job = replace(job, status="limit")
                yield replace(_from_row(job, project), stored_transcript=transcripts.get(id, b""))


def _has_news(job: jobs.Job) -> bool:
    """Whether more has happened to it than being queued."""
    return job.status != "queued" or job.has_begun or job.waits_for_budget


def answer(project: Path, run: Run, given: Answer) -> bool:
    """Store the answer and requeue the run's job. False if it no longer waits on that question."""
    assert isinstance(run, JobRun)
    assert run.question
    if quotes_password(repr(given)):
        raise UsageError("That holds the database's password, and would be stored.")
    with Database.open(project) as database:
        return jobs.answer(database, run.job, run.question.id, given)


def _latest_job_of_each_run(database: Database, ref: str) -> list[jobs.Job]:
    """The jobs that `ref` names. A heartbeat's jobs share one run, so only the latest is kept."""
    columns = tables.jobs.c
    query = tables.jobs.select().where(columns.run.is_not(None))
    query = query.order_by(columns.run.desc(), columns.created.desc())
    if ref == "last":
        query = query.limit(1)
    else:
        by_run = columns.run.startswith(ref, autoescape=True)
        by_job = columns.id.startswith(ref, autoescape=True)
        query = query.where(by_run | by_job).limit(_MAX_MATCHES)
    latest: dict[str | None, jobs.Job] = {}
    for job in jobs.select(database, query):
        latest.setdefault(job.run, job)
    return list(latest.values())


def _has_become_ordinary_run(database: Database, job: jobs.Job, project: Path) -> bool:
    """Whether the run is an ordinary one here: no worker will resume it, and this copy is whole."""
    assert job.run
    if job.status in jobs.UNFINISHED:
        return False
    with database.begin() as connection:
        schedule = schedules.of_job(connection, job)
    if schedule and schedule.continues:
        return False
    local = local_path(project, job.run) / _TRANSCRIPT
    return local.exists() and local.read_bytes().startswith(_stored_transcript(database, job.run))


def _as_run(job: jobs.Job, project: Path) -> Run:
    return _with_local_details(_from_row(job, project))


def _from_row(job: jobs.Job, project: Path) -> JobRun:
    assert job.run
    is_live = job.status in jobs.LIVE
    status: Any = "running" if is_live else job.status
    question = None
    given_answer = None
    if job.status == "parked" or (is_live and job.answer is not None):
        question = job.asked_question
        given_answer = job.given_answer
    return JobRun(
        id=job.run,
        job=job.id,
        project=project,
        folder=local_path(project, job.run),
        owner=NAME,
        agent=job.agent_label,
        agent_file=job.agent if is_path(job.agent) else None,
        options=job.settings,
        title=" ".join(job.prompt.split())[:_TITLE_LENGTH],
        status=status,
        error=job.error,
        created=datetime.fromtimestamp(job.created, UTC),
        updated=datetime.fromtimestamp(job.updated or job.created, UTC),
        usage=Usage(cost_usd=job.cost_usd),
        question=question,
        answer=given_answer,
    )


def _with_local_details(run: JobRun) -> JobRun:
    """Fill in what this machine's copy of the run knows and the job's row does not, if any."""
    try:
        local = find_run(run.id, run.project)
    except UsageError:
        return run
    run = replace(run, agent=local.agent, title=local.title, updated=local.updated)
    if local.usage.cost_usd >= run.usage.cost_usd:
        run = replace(run, usage=local.usage)
    return run


def _stored_transcript(database: Database, run: str) -> bytes:
    return _stored_transcripts(database, [run]).get(run, b"")


def _stored_transcripts(database: Database, runs: list[str]) -> dict[str, bytes]:
    columns = tables.files.c
    is_transcript = columns.path == _TRANSCRIPT.encode()
    query = sa.select(columns.run, columns.content).where(columns.run.in_(runs), is_transcript)
    with database.begin() as connection:
        return {run: zlib.decompress(content) for run, content in connection.execute(query)}
