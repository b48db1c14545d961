"""Opening a job's session in this checkout, with this checkout's config and secrets."""

import math
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from agentkit import Session, UsageError
from agentkit.extending import prepare, read_json, write_json
from agentkit_jobs.folder import Folder
from agentkit_jobs.jobs import Job
from agentkit_jobs.location import VARIABLE
from agentkit_jobs.task import agent_in

RUN_FORMAT = 1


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
    async with AsyncExitStack() as stack:
        if folder is None:
            session = await stack.enter_async_context(Session.open(agent, **given))
        else:
            try:
                session = await stack.enter_async_context(Session.resume(folder.run, **given))
            except UsageError:
                _forget_options(folder, job)
                session = await stack.enter_async_context(Session.resume(folder.run, **given))
        yield session


def _forget_options(folder: Folder, job: Job) -> None:
    """The host distrusts a risky list or table saved elsewhere, even when it is given again."""
    path = folder.path / "run.json"
    record = read_json(path, RUN_FORMAT)
    record["options"] = {
        key: value
        for key, value in record["options"].items()
        if not (key in job.settings and isinstance(value, list | dict))
    }
    write_json(path, record, RUN_FORMAT)
