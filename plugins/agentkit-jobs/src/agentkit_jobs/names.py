"""The names by which DBOS knows the workflows. Databases store them, so they never change."""

from dataclasses import dataclass

VERSION = "agentkit-jobs-1"
"""Pinned, since DBOS gives a workflow only to workers of the version that it was queued for."""

JOB_QUEUE = "agentkit-jobs"
CHORE_QUEUE = "agentkit-chores"
"""For short work, which must not wait behind jobs."""


@dataclass(frozen=True)
class Workflow:
    """A workflow's name, and the queue that it goes on. `workflows.py` has the code of each."""

    name: str
    queue: str = CHORE_QUEUE


INTAKE = Workflow("agentkit-leg", JOB_QUEUE)
ATTEMPT = Workflow("agentkit-attempt")
EXPIRY = Workflow("agentkit-expiry")
LATE_NEWS = Workflow("agentkit-late-news")
BUDGET_NEWS = Workflow("agentkit-budget-news")
SCHEDULE_CHANGE = Workflow("agentkit-schedule-change")
SCHEDULE_SLOT = Workflow("agentkit-schedule-slot")


def attempt_id(job: str, attempt: int) -> str:
    """The id under which one attempt of a job is queued."""
    return f"{job}/{attempt}"
