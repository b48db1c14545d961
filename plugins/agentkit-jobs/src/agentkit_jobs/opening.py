"""Opening a job's session in this checkout, with this checkout's config and secrets."""

import math
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from agentkit import Session
from agentkit.extending import prepare
from agentkit_jobs.folder import Folder
from agentkit_jobs.jobs import Job
from agentkit_jobs.location import NAME, VARIABLE
from agentkit_jobs.task import agent_in


@asynccontextmanager
async def open_session(
    project: Path, job: Job, folder: Folder | None, ceiling: float
) -> AsyncIterator[Session]:
    """`ceiling` is what the run may have cost by the end of this turn."""
    agent = agent_in(project, job.agent)
    usual = prepare(agent, project=project, **job.settings)[0].settings
    given: dict[str, Any] = job.settings | {
        "project": project,
        # The address may hold a password, which the model's shell would inherit.
        "env": {name: value for name, value in os.environ.items() if name != VARIABLE},
        "mode": usual.mode,
        "on_ask": "deny" if usual.on_ask == "deny" else "park",
    }
    if ceiling < math.inf:
        given["max_budget_usd"] = min(ceiling, usual.max_budget_usd or math.inf)
    if folder and job.has_begun and usual.mode == "plan":
        del given["mode"]  # The plan may have been accepted since.
    if folder:
        opening = Session.resume(folder.run, owner=NAME, **given)
    else:
        opening = Session.open(agent, **given)
    async with opening as session:
        yield session
