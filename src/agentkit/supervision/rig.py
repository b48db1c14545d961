"""All that a session starts and must stop: MCP servers and the engine, each when first needed."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkit.asking import Asker
from agentkit.errors import EngineError
from agentkit.supervision.consent import Consent
from agentkit.supervision.desk import Desk
from agentkit.supervision.launch import plan_launch
from agentkit.supervision.ledger import Ledger
from agentkit.supervision.live import Live
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.supervision.supervisor import Supervisor
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.tool import Tool

if TYPE_CHECKING:
    from agentkit.engine.process import Engine
    from agentkit.toolbox.mcp.connection import Connection


class Rig:
    def __init__(self, state: RunState, asker: Asker | None) -> None:
        self.state = state
        self._outside: list[Tool] = []
        self.recorder = Recorder(state)
        self.ledger = Ledger(state)
        self.desk = Desk(state, self.recorder, asker)
        self.consent = Consent(state, self.recorder, self.desk)
        # Assembled now, without the servers' tools, so that a mistake shows before anything runs.
        self.supervisor = Supervisor(state, self.recorder, self.consent, self._assemble())
        self.engine: Engine | None = None
        self.connections: list[Connection] = []
        self._is_equipped = False
        self.live = Live(self)
        for extension in state.setup.extensions.on.values():
            extension.session = self.live

    async def expect(self, schema: dict[str, Any] | None) -> None:
        """Have turns end with another kind of result. An engine is told only as it starts."""
        await self.release_engine()
        self.state.record.schema = schema
        self.supervisor.toolbox = self._assemble()

    async def equip(self) -> None:
        """Connect the MCP servers, once."""
        if self._is_equipped:
            return
        if self.state.setup.servers:
            self._outside = await self._connect()
            self.supervisor.toolbox = self._assemble()
        for warning in (*self.state.setup.warnings, *self.supervisor.toolbox.warnings):
            self.recorder.notice(warning, "warning")
        self._is_equipped = True

    async def started_engine(
        self, replay: str | None = None, *, obeys_commands: bool = False
    ) -> "Engine":
        if self.engine is None:
            from agentkit.engine.process import Engine  # Importing the SDK takes a second.

            self.ledger.open_page()
            launch = plan_launch(self.state, self.supervisor.toolbox, self.ledger.remaining, replay)
            self.engine = Engine(replace(launch, obeys_commands=obeys_commands), self.supervisor)
            await self.engine.start()
        return self.engine

    async def release_engine(self) -> None:
        engine, self.engine = self.engine, None
        if engine:
            await engine.close()

    async def close(self) -> None:
        await asyncio.gather(self.release_engine(), *(c.close() for c in self.connections))

    async def _connect(self) -> list[Tool]:
        from agentkit.toolbox.mcp.connection import Connection
        from agentkit.toolbox.mcp.tools import server_tools

        setup = self.state.setup
        self.connections = self.connections or [
            Connection(name, server, setup.files, self.consent.for_server)
            for name, server in setup.servers.items()
        ]
        starting = (connection.connect() for connection in self.connections)
        outcomes = await asyncio.gather(*starting, return_exceptions=True)
        tools: list[Tool] = []
        for connection, outcome in zip(self.connections, outcomes, strict=True):
            if isinstance(outcome, EngineError) and connection.server.optional:
                self.recorder.notice(str(outcome), "warning")
            elif isinstance(outcome, BaseException):
                raise outcome
            else:
                tools += server_tools(
                    connection, lambda text: self.recorder.notice(text, "progress")
                )
        return tools

    def _assemble(self) -> Toolbox:
        state = self.state
        return assemble(state.setup, self._outside, state.record.schema, state.leave_plan_mode)
