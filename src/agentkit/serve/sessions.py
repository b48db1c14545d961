"""Opening a server's sessions, so that they take spare engines and leave new ones."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from agentkit.engine.spares import Spares
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.setup import set_up
from agentkit.runs.folder import no_run
from agentkit.runs.record import Record
from agentkit.session import Session
from agentkit.supervision import opening
from agentkit.supervision.announcer import announcing_failure
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState


class ServedSession(Session):
    """A session whose engine may have been started ahead of it."""

    @classmethod
    @asynccontextmanager
    async def open_with(
        cls,
        spares: Spares,
        workspace: Workspace,
        agent: str,
        schema: Mapping[str, Any] | None,
        settings: Mapping[str, Any],
    ) -> AsyncIterator[Session]:
        """Like `Session.open`, with nobody to ask."""
        with spares.reserving(agent) as conversation:
            run = opening.begin(workspace, agent, settings, conversation=conversation)
            entering = cls._entered(run, None, schema, announce=True)
            async with announcing_failure(entering, workspace, agent) as session:
                session._runtime.spares = spares
                yield session

    @classmethod
    @asynccontextmanager
    async def resume_with(
        cls, spares: Spares, workspace: Workspace, run: str, options: Mapping[str, Any]
    ) -> AsyncIterator[Session]:
        """Like `Session.resume`, with nobody to ask."""
        async with cls.resume(run, project=workspace.root, env=workspace.env, **options) as session:
            session._runtime.spares = spares
            yield session


async def expect_first_run(spares: Spares, workspace: Workspace, agent: str) -> None:
    """Have a spare for an agent that has not run yet, as the project would launch it now."""
    with suppress(Exception):  # Its first run will say what is wrong, and the others can still run.
        project = Project.load(workspace)
        setup = set_up(project, agent, no_run(workspace))
        setup.credentials.require()
        record = Record(agent, conversation="")
        state = RunState(setup, record, setup.scrubber(), project.catalog.plugins, spending=None)
        runtime = SessionRuntime(state)
        spares.expect_run_like(runtime.prepare_launch())
        await runtime.close()
