"""Holding a conversation's run, and letting go of it while another process needs it."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

from agentkit import AgentSpec, Answer, Asker, McpServer, Question, Session
from agentkit_acp.mcp_servers import with_servers
from agentkit_acp.project_runs import record_alias


class HeldRun:
    """Opens a run's session whenever it is needed, with the editor's servers as they then are."""

    session: Session
    """The latest, which may have been closed."""
    asker: Asker

    def __init__(
        self,
        agent: str,
        prepared: AgentSpec[Any],
        settings: Mapping[str, Any],
        servers: Mapping[str, McpServer],
        run_id: str | None,
    ) -> None:
        self._agent = agent
        self._spec = type(prepared)
        self._project: Path = prepared.settings.project
        self._settings = dict(settings)
        self._servers = servers
        self._run_id = run_id
        self._first_id: str | None = None
        self._exits: AsyncExitStack | None = None
        self._server_count = 0
        self._users = 0
        self._opening_or_closing = asyncio.Lock()
        self._idling: asyncio.Task[None] | None = None

    async def ask(self, question: Question) -> Answer:
        """Pass a question on. The asker needs the run's id, so it comes after the session."""
        return await self.asker.ask(question)

    @asynccontextmanager
    async def use(self) -> AsyncIterator[Session]:
        """The open session. While nobody uses it, another process can have the run for asking."""
        async with self._opening_or_closing:
            await self._stop_idling()
            if self._server_count != len(self._servers) and not self._users:
                await self._close()
            if self._exits is None:
                await self._open()
            self._users += 1
        try:
            yield self.session
        finally:
            self._users -= 1
            if not self._users and self._exits:
                self._idling = asyncio.create_task(self._let_go_when_wanted())

    async def close(self) -> None:
        async with self._opening_or_closing:
            await self._stop_idling()
            await self._close()

    async def _open(self) -> None:
        agent: str | type[AgentSpec[Any]] = self._agent
        if self._servers:
            agent = with_servers(self._spec, dict(self._servers))
        options: dict[str, Any] = {**self._settings, "project": self._project, "asker": self}
        if self._run_id:
            options.pop("mode", None)  # The run has its own, which the person may have changed.
            entering = Session.resume(self._run_id, agent=agent, **options)
        else:
            entering = Session.open(agent, **options)
        exits = AsyncExitStack()
        self.session = await exits.enter_async_context(entering)
        self._exits = exits
        self._server_count = len(self._servers)
        if self._first_id and not self._run_id:
            record_alias(self._project, self.session.id, self._first_id)
        self._run_id = self.session.id
        self._first_id = self._first_id or self.session.id

    async def _close(self) -> None:
        exits = self._exits
        if exits is None:
            return
        self._exits = None
        agent = self.session.agent
        was_there = agent.run.folder.exists()
        await exits.aclose()
        if was_there and not agent.run.folder.exists():  # Nothing had happened in it.
            self._run_id = None
            self._settings["mode"] = agent.settings.mode

    async def _let_go_when_wanted(self) -> None:
        await self.session.until_wanted()
        async with self._opening_or_closing:
            self._idling = None
            await self._close()

    async def _stop_idling(self) -> None:
        if self._idling:
            self._idling.cancel()
            await asyncio.wait([self._idling])
            self._idling = None
