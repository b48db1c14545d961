"""Jobs, and what a person can do to one."""

import secrets
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from agentkit import UsageError
from agentkit_jobs import tables
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task

LIVE = ("queued", "running")
STATUSES = (*LIVE, "done", "failed", "provider_error", "limit", "parked", "refused", "interrupted")


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    agent: str
    prompt: str
    settings: dict[str, Any] = field(default_factory=dict)
    schedule: str | None = None
    status: str = "queued"
    created: float
    not_before: float | None = None
    run: str | None = None
    leg: int = 0
    """How often it has been queued again. Each leg is one DBOS workflow."""
    claim: str | None = None
    """Whoever has this token, and nobody else, may write for the job."""
    worker: str | None = None
    has_begun: bool = False
    """Whether the prompt may have been sent."""
    is_cancelled: bool = False
    retries: int = 0
    takeovers: int = 0
    question: dict[str, Any] | None = None
    answer: str | None = None
    is_answer_used: bool = False
    """Set before the turn that follows from the answer starts."""
    text: str = ""
    data: Any = None
    error: str | None = None
    cost_usd: float = 0


def submit(database: Database, task: Task) -> Job:
    with database.begin() as connection:
        return insert(database, connection, task)


def insert(
    database: Database,
    connection: sa.Connection,
    task: Task,
    schedule: str | None = None,
    run: str | None = None,
) -> Job:
    id, now = f"j-{secrets.token_hex(6)}", database.now(connection)
    job = Job(id=id, created=now, schedule=schedule, run=run, **asdict(task))
    connection.execute(tables.jobs.insert().values(asdict(job)))
    database.enqueue(connection, job.id, job.leg)
    return job


def newest(database: Database, status: str | None = None, limit: int | None = None) -> list[Job]:
    if status not in (None, *STATUSES):
        raise UsageError(f"There is no status '{status}'. The choices are: {', '.join(STATUSES)}.")
    query = tables.jobs.select().order_by(tables.jobs.c.created.desc()).limit(limit)
    if status:
        query = query.where(tables.jobs.c.status == status)
    with database.begin() as connection:
        return [Job(**row) for row in connection.execute(query).mappings()]


def find(database: Database, ref: str) -> Job:
    """The job that an id, a unique prefix or `last` names."""
    if ref == "last":
        found = newest(database, limit=1)
    else:
        query = tables.jobs.select().where(tables.jobs.c.id.startswith(ref, autoescape=True))
        with database.begin() as connection:
            found = [Job(**row) for row in connection.execute(query.limit(2)).mappings()]
    if not (found and ref):
        raise UsageError(f"No job is named '{ref}'. See `agentkit jobs list`.")
    if len(found) > 1:
        raise UsageError(f"Several jobs start with '{ref}'. Give more of the id.")
    return found[0]


def cancel(database: Database, id: str) -> None:
    """End a job that waits. One that runs is ended by its worker."""
    with database.begin() as connection:
        job = locked(connection, id)
        if job.status not in (*LIVE, "parked"):
            raise UsageError(f"The job {id} has already ended, as {job.status}.")
        update(connection, id, is_cancelled=True)
        if job.status != "running":
            update(connection, id, status="interrupted", question=None, not_before=None)


def answer(database: Database, id: str, text: str, question: str | None) -> None:
    with database.begin() as connection:
        job = locked(connection, id)
        if job.status != "parked" or job.question is None:
            raise UsageError(f"The job {id} has no open question. It is {job.status}.")
        if question not in (None, job.question["id"]):
            raise UsageError(f"The job {id} has no such open question.")
        update(connection, id, answer=text, is_answer_used=False)
        requeue(database, connection, job)


def requeue(database: Database, connection: sa.Connection, job: Job, delay: float = 0) -> None:
    not_before = database.now(connection) + delay if delay else None
    update(connection, job.id, status="queued", claim=None, leg=job.leg + 1, not_before=not_before)
    database.enqueue(connection, job.id, job.leg + 1, delay)


def locked(connection: sa.Connection, id: str) -> Job:
    """The job, which nobody else can change until the transaction ends."""
    query = tables.jobs.select().where(tables.jobs.c.id == id).with_for_update()
    return Job(**connection.execute(query).mappings().one())


def update(connection: sa.Connection, id: str, **changes: Any) -> None:
    connection.execute(tables.jobs.update().where(tables.jobs.c.id == id).values(changes))


def describe(job: Job) -> dict[str, Any]:
    """The job as `--output json` prints it."""
    private = ("leg", "claim", "has_begun", "is_cancelled", "answer", "is_answer_used")
    return {key: value for key, value in asdict(job).items() if key not in private} | {
        "created": _iso(job.created),
        "not_before": job.not_before and _iso(job.not_before),
        "question": job.question if job.status == "parked" else None,
    }


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
