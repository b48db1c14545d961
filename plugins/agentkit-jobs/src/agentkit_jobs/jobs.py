"""The jobs table: submitting, finding, cancelling, answering and requeueing jobs."""

import json
import secrets
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from agentkit import Answer, Question, UsageError
from agentkit_jobs import tables
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task

LIVE = ("queued", "running")
STATUSES = (*LIVE, "done", "failed", "provider_error", "limit", "parked", "refused", "interrupted")

_QUESTIONS = TypeAdapter(Question)
_ANSWERS = TypeAdapter(Answer)
_NOT_SHOWN = ("leg", "claim", "has_begun", "is_cancelled", "answer", "is_answer_used")


@dataclass(frozen=True, kw_only=True)
class Job:
    """One row of the jobs table."""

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
    """The number of its current attempt: how often it has been queued again.

    Each attempt is one DBOS workflow. The name is that of the stored column.
    """
    claim: str | None = None
    """Whoever has this token, and nobody else, may write for the job."""
    worker: str | None = None
    has_begun: bool = False
    """Whether the prompt may have been sent."""
    is_cancelled: bool = False
    retries: int = 0
    """How often it was queued again because the provider failed."""
    takeovers: int = 0
    """How often it was queued again because its worker died."""
    question: dict[str, Any] | None = None
    answer: str | None = None
    """As JSON. `given_answer` reads it."""
    is_answer_used: bool = False
    """Set before the turn that follows from the answer starts."""
    text: str = ""
    data: Any = None
    error: str | None = None
    cost_usd: float = 0

    @property
    def asked_question(self) -> Question | None:
        """The question that it parked on, until the turn that follows from its answer ends."""
        if self.question is None:
            return None
        return _QUESTIONS.validate_python(self.question)

    @property
    def given_answer(self) -> Answer | None:
        if self.answer is None:
            return None
        return _ANSWERS.validate_python(json.loads(self.answer))

    @property
    def has_expired(self) -> bool:
        """Whether its question has gone unanswered for too long."""
        question = self.asked_question
        if question is None or question.expires is None or self.answer is not None:
            return False
        return question.expires <= datetime.now(UTC)

    @property
    def current_status(self) -> str:
        """Its status, without waiting for a worker to record that its question has expired."""
        if self.status == "parked" and self.has_expired:
            return "refused"
        return self.status

    def has_question(self, question_id: str) -> bool:
        """Whether that is the question that it parked on, answered or not."""
        return self.question is not None and self.question["id"] == question_id


def submit(database: Database, task: Task) -> Job:
    """Queue a new job, in a transaction of its own."""
    with database.begin() as connection:
        return insert(database, connection, task)


def insert(
    database: Database,
    connection: sa.Connection,
    task: Task,
    schedule: str | None = None,
    run: str | None = None,
) -> Job:
    """Queue a new job, in the caller's transaction. Given a `run`, the job continues it."""
    id = f"j-{secrets.token_hex(6)}"
    now = database.now(connection)
    job = Job(id=id, created=now, schedule=schedule, run=run, **asdict(task))
    connection.execute(tables.jobs.insert().values(asdict(job)))
    database.enqueue(connection, job.id, job.leg)
    return job


def newest(database: Database, status: str | None = None, limit: int | None = None) -> list[Job]:
    """The jobs, newest first. `status` is matched against `Job.current_status`."""
    if status not in (None, *STATUSES):
        raise UsageError(f"There is no status '{status}'. The choices are: {', '.join(STATUSES)}.")
    query = tables.jobs.select().order_by(tables.jobs.c.created.desc())
    if status in ("parked", "refused"):  # Which of the two a job is depends on the time.
        candidates = select(database, query.where(tables.jobs.c.status.in_({"parked", status})))
        matches = [job for job in candidates if job.current_status == status]
        return matches[:limit]
    if status:
        query = query.where(tables.jobs.c.status == status)
    return select(database, query.limit(limit))


def select(database: Database, query: sa.Select[Any]) -> list[Job]:
    with database.begin() as connection:
        return [Job(**row) for row in connection.execute(query).mappings()]


def find(database: Database, ref: str) -> Job:
    """The job that an id, a unique prefix, its run's id or `last` names."""
    if ref == "last":
        found = newest(database, limit=1)
    else:
        query = tables.jobs.select().where(tables.jobs.c.id.startswith(ref, autoescape=True))
        found = select(database, query.limit(2))
    if not found:  # The inbox names a job by its run.
        query = tables.jobs.select().where(tables.jobs.c.run == ref)
        found = select(database, query.order_by(tables.jobs.c.created.desc()).limit(1))
    if not found or not ref:
        raise UsageError(f"No job is named '{ref}'. See `agentkit jobs list`.")
    if len(found) > 1:
        raise UsageError(f"Several jobs start with '{ref}'. Give more of the id.")
    return found[0]


def cancel(database: Database, id: str) -> None:
    """End a queued or parked job. A running one is only marked, and its worker ends it."""
    with database.begin() as connection:
        job = locked(connection, id)
        if job.status not in (*LIVE, "parked"):
            raise UsageError(f"The job {id} has already ended, as {job.status}.")
        update(connection, id, is_cancelled=True)
        if job.status != "running":
            update(connection, id, status="interrupted", question=None, not_before=None)


def answer(database: Database, id: str, question_id: str, given: Answer) -> bool:
    """Store the answer and queue the job again. False if it no longer waits on that question."""
    with database.begin() as connection:
        job = locked(connection, id)
        if job.status != "parked" or not job.has_question(question_id):
            return False
        stored = json.dumps(asdict(given), default=datetime.isoformat)
        update(connection, id, answer=stored, is_answer_used=False)
        requeue(database, connection, job)
    return True


def requeue_expired(database: Database) -> None:
    """Queue the jobs whose questions have expired, so that a worker ends them."""
    parked = tables.jobs.select().where(tables.jobs.c.status == "parked")
    for job in select(database, parked):
        if not job.has_expired:
            continue
        with database.begin() as connection:
            current = locked(connection, job.id)  # It may have changed since it was read.
            if current.status == "parked" and current.has_expired:
                requeue(database, connection, current)


def requeue(database: Database, connection: sa.Connection, job: Job, delay: float = 0) -> None:
    """Drop any claim on the job, and queue its next attempt to start after `delay` seconds."""
    not_before = None
    if delay:
        not_before = database.now(connection) + delay
    attempt = job.leg + 1
    update(connection, job.id, status="queued", claim=None, leg=attempt, not_before=not_before)
    database.enqueue(connection, job.id, attempt, delay)


def locked(connection: sa.Connection, id: str) -> Job:
    """Read the job and lock its row, so that nobody else changes it until the transaction ends."""
    query = tables.jobs.select().where(tables.jobs.c.id == id).with_for_update()
    return Job(**connection.execute(query).mappings().one())


def update(connection: sa.Connection, id: str, **changes: Any) -> None:
    connection.execute(tables.jobs.update().where(tables.jobs.c.id == id).values(changes))


def describe(job: Job) -> dict[str, Any]:
    """The job as `--output json` prints it."""
    fields = asdict(job)
    for key in _NOT_SHOWN:
        del fields[key]
    fields["status"] = job.current_status
    fields["created"] = _iso(job.created)
    if job.not_before:
        fields["not_before"] = _iso(job.not_before)
    if job.current_status != "parked":
        fields["question"] = None
    return fields


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
