"""The jobs table: submitting, finding, cancelling, answering and requeueing jobs."""

import json
import os
import secrets
import time
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from agentkit import Answer, Question, UsageError
from agentkit_jobs import names, tables
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task

LIVE = ("queued", "running")
UNFINISHED = (*LIVE, "parked")
STATUSES = (*LIVE, "done", "failed", "provider_error", "limit", "parked", "refused", "interrupted")

_QUESTIONS = TypeAdapter(Question)
_ANSWERS = TypeAdapter(Answer)
_NOT_SHOWN = (
    *("leg", "claim", "has_begun", "is_cancelled", "answer", "is_answer_used"),
    *("agent_name", "traceparent", "waits_for_budget"),
)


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

    The name is that of the stored column.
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
    agent_name: str | None = None
    """The agent's own name, once a worker has opened it. `agent` may be a file's path."""
    updated: float | None = None
    """When its row last changed. A worker of an earlier format leaves this unset."""
    trigger: str | None = None
    file: dict[str, str] | None = None
    """For a watched file: its `path`, its `digest`, and the `checkout` in which it was found."""
    traceparent: str | None = None
    """The span of whoever submitted it, which its traces continue."""
    waits_for_budget: bool = False
    """Whether it is queued for midnight, since the project's or its agent's budget is spent."""

    @property
    def workflow_id(self) -> str:
        """The id under which its current attempt is queued in DBOS."""
        return names.attempt_id(self.id, self.leg)

    @property
    def agent_label(self) -> str:
        """What to call its agent: by its own name once that is known, and until then as given."""
        return self.agent_name or self.agent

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
        return insert(database, connection, task, traceparent=os.environ.get("TRACEPARENT"))


def insert(
    database: Database, connection: sa.Connection, task: Task, *, payload: str = "", **origin: Any
) -> Job:
    """Queue a new job, in the caller's transaction.

    `payload` is the data that a trigger starts it with, and `origin` has more of its fields.
    """
    id = f"j-{secrets.token_hex(6)}"
    now = database.now(connection)
    job = Job(id=id, created=now, updated=now, **asdict(task), **origin)
    connection.execute(tables.jobs.insert().values(asdict(job)))
    if payload:
        connection.execute(tables.payloads.insert().values(job=job.id, text=payload))
    database.enqueue(connection, names.INTAKE, job.workflow_id, job.id, job.leg)
    return job


def payload_of(database: Database, job: Job) -> str:
    """The data that a trigger started the job with. Empty for any other job."""
    if job.trigger is None:
        return ""
    query = sa.select(tables.payloads.c.text).where(tables.payloads.c.job == job.id)
    with database.begin() as connection:
        return connection.scalar(query) or ""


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


def get(database: Database, id: str) -> Job | None:
    """The job, unless it has been pruned."""
    found = select(database, tables.jobs.select().where(tables.jobs.c.id == id))
    return found[0] if found else None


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
        if job.status not in UNFINISHED:
            raise UsageError(f"The job {id} has already ended, as {job.status}.")
        update(connection, id, is_cancelled=True)
        if job.status != "running":
            ended = {"question": None, "not_before": None, "waits_for_budget": False}
            update(connection, id, status="interrupted", **ended)
    if job.status == "queued":
        database.dbos.cancel_workflow(job.workflow_id)


def retry(database: Database, ended: Job) -> Job:
    """Queue the same task as a new job with a new run, with the trigger's data if it had any."""
    if ended.status in UNFINISHED:
        raise UsageError(f"The job {ended.id} has not ended: it is {ended.status}.")
    task = Task(ended.agent, ended.prompt, ended.settings)
    payload = payload_of(database, ended)
    with database.begin() as connection:
        return insert(
            database, connection, task, payload=payload, trigger=ended.trigger, file=ended.file
        )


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


def set_expiry_timer(database: Database, connection: sa.Connection, job: Job) -> None:
    """Have DBOS call `requeue_if_expired` when a parked job's question is due to expire."""
    question = job.asked_question
    if question and question.expires:
        delay = question.expires.timestamp() - time.time()
        id = f"{job.workflow_id}/expiry"
        database.enqueue(connection, names.EXPIRY, id, job.id, job.leg, delay=delay)


def requeue_if_expired(database: Database, id: str, attempt: int) -> bool:
    """Queue a job whose question has expired, so that a worker ends it. False if it is too soon."""
    with database.begin() as connection:
        job = locked_if_any(connection, id)
        if job is None or job.status != "parked" or job.leg != attempt:
            return True
        if job.has_expired:
            requeue(database, connection, job)
        return job.has_expired


def requeue(database: Database, connection: sa.Connection, job: Job, delay: float = 0) -> None:
    """Drop any claim on the job, and queue its next attempt to start after `delay` seconds."""
    not_before = None
    if delay:
        not_before = database.now(connection) + delay
    attempt = job.leg + 1
    update(connection, job.id, status="queued", claim=None, leg=attempt, not_before=not_before)
    workflow_id = names.attempt_id(job.id, attempt)
    database.enqueue(connection, names.INTAKE, workflow_id, job.id, attempt, delay=delay)


def locked(connection: sa.Connection, id: str) -> Job:
    """Read the job and lock its row, so that nobody else changes it until the transaction ends."""
    job = locked_if_any(connection, id)
    if job is None:
        raise UsageError(f"The job {id} has been pruned.")
    return job


def locked_if_any(connection: sa.Connection, id: str) -> Job | None:
    query = tables.jobs.select().where(tables.jobs.c.id == id).with_for_update()
    row = connection.execute(query).mappings().first()
    return Job(**row) if row else None


def update(connection: sa.Connection, id: str, **changes: Any) -> None:
    changes["updated"] = time.time()
    connection.execute(tables.jobs.update().where(tables.jobs.c.id == id).values(changes))


def describe(job: Job) -> dict[str, Any]:
    """The job as `--output json` prints it."""
    fields = asdict(job)
    for key in _NOT_SHOWN:
        del fields[key]
    fields["status"] = job.current_status
    fields["created"] = _iso(job.created)
    fields["updated"] = _iso(job.updated or job.created)
    fields["file"] = job.file and job.file["path"]
    if job.not_before:
        fields["not_before"] = _iso(job.not_before)
    if job.current_status != "parked":
        fields["question"] = None
    return fields


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
