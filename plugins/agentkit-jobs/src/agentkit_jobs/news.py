"""Announcing what has become of a job. Only the plugin knows which ending is the last."""

from typing import Any

from agentkit import AgentkitError
from agentkit.events import Result, Usage
from agentkit.extending import announce
from agentkit_jobs import jobs, names
from agentkit_jobs.attempt import BUDGET_SPENT
from agentkit_jobs.context import WorkerContext

_MAX_TRIES = 15
"""With delays that double from two seconds, that is about 18 hours."""


def announce_ending(
    context: WorkerContext, id: str, attempt: int, turn_status: str | None, tries: int = 0
) -> None:
    """Announce a job that this attempt ended or parked, unless it has gone on since."""
    job = jobs.get(context.database, id)
    if job is None or job.leg != attempt or job.status in jobs.LIVE:
        return
    status: Any = job.status
    if job.status == "parked" and turn_status:
        status = turn_status  # A yes that met a limit leaves the question open, and is news.
    result = Result(
        run=job.run,
        agent=job.agent_label,
        status=status,
        text=job.text or "",
        question=job.asked_question,
        usage=Usage(cost_usd=job.cost_usd),
        error=job.error,
    )
    if not _send(context, job, result) and tries < _MAX_TRIES:
        # The config may be the very thing that failed the job, and be mended in a moment.
        later = (f"{job.workflow_id}/news/{tries}", id, attempt, turn_status, tries + 1)
        with context.database.begin() as connection:
            context.database.enqueue(connection, names.LATE_NEWS, *later, delay=2 * 2**tries)


def announce_spent_budget(context: WorkerContext, id: str) -> None:
    """Announce that an agent's jobs wait for midnight. `id` is the first of them."""
    if job := jobs.get(context.database, id):
        agent = job.agent_label
        error = BUDGET_SPENT.format(agent=agent)
        result = Result(run=None, agent=agent, status="limit", error=error, retryable=True)
        _send(context, job, result)


def _send(context: WorkerContext, job: jobs.Job, result: Result) -> bool:
    """Put it in the outbox. False if the config does not say where, or the outbox is unwritable."""
    subject = job.id
    if job.file:
        subject += f" {job.file['path']}"
    title = f"{subject}: {job.prompt}"
    try:
        announce(result, title=title, once=job.workflow_id, project=context.project, **job.settings)
    except (AgentkitError, OSError) as error:
        context.log.warning("%s could not be announced: %s", job.id, error)
        return False
    return True
