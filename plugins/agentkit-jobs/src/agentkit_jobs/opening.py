"""Opening a job's session in this checkout, with this checkout's config and secrets."""

import math
import os
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any

from agentkit import Session
from agentkit.extending import prepare
from agentkit_jobs.folder import Folder
from agentkit_jobs.jobs import Job
from agentkit_jobs.location import NAME, VARIABLE
from agentkit_jobs.task import agent_in


def open_session(
    project: Path, job: Job, folder: Folder | None, max_cost_usd: float
) -> AbstractAsyncContextManager[Session]:
    """Resume the run in `folder`, or start a new one.

    `max_cost_usd` is the most that the whole run may have cost by the end of this turn.
    """
    agent = agent_in(project, job.agent)
    prepared, _ = prepare(agent, project=project, **job.settings)
    configured = prepared.settings
    options: dict[str, Any] = job.settings | {
        "project": project,
        "env": _environment(job),
        "owner": NAME,
        "announce": False,  # A turn that fails may yet be tried again.
        "mode": configured.mode,
        "on_ask": "deny" if configured.on_ask == "deny" else "park",
    }
    if max_cost_usd < math.inf:
        options["max_budget_usd"] = min(max_cost_usd, configured.max_budget_usd or math.inf)
    if folder and job.has_begun and configured.mode == "plan":
        del options["mode"]  # The run keeps its own, since its plan may have been accepted.
    if folder:
        return Session.resume(folder.run, **options)
    return Session.open(agent, **options)


def _environment(job: Job) -> dict[str, str]:
    """The worker's, less the database's password, and with the trace of whoever began the job."""
    environment = dict(os.environ)
    environment.pop(VARIABLE, None)
    environment["TRACEPARENT"] = job.traceparent or ""
    return environment
