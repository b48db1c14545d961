"""What lasts from turn to turn, and must be stopped at the end: the engine and MCP servers."""

import asyncio
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkit.asking import Answer, Question
from agentkit.engine.models import KnownModel
from agentkit.errors import EngineError
from agentkit.gates.policy import Call, short_name
from agentkit.spec.extension import SessionStatus
from agentkit.supervision.launch import plan_launch
from agentkit.supervision.model_warnings import thinking_warnings
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState
from agentkit.supervision.supervisor import Supervisor
from agentkit.supervision.usage import UsageTracker
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.shell import Shell
from agentkit.toolbox.tool import Tool
from agentkit.tracing.environment import tracing_warnings
from agentkit.tracing.opening import make_tracer

if TYPE_CHECKING:
    from agentkit.engine.process import Engine
    from agentkit.toolbox.mcp.connection import Connection


class SessionRuntime:
    """A session's engine, servers and tools. Each is started when it is first needed."""

    supervisor: Supervisor
    """The latest turn's. The engine and the servers call back to it."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._engine: Engine | None = None
        self._connections: list[Connection] = []
        self._server_tools: list[Tool] = []
        self._is_connected = False
        self._model_warnings: set[str] = set()
        self.usage = UsageTracker(state)
        self.shell = Shell(state.setup, state.undo)
        # Assembled now, without the servers' tools, so that a mistake shows before anything runs.
        self.toolbox = self._assemble()
        setup = state.setup
        self.tracer = make_tracer(setup.workspace.env, state.record.usage, setup.warnings.append)

    async def connect_servers(self, recorder: Recorder) -> None:
        """Connect the MCP servers and give the set-up's warnings, the first time only."""
        if self._is_connected:
            return
        if self._state.setup.servers:
            self._server_tools = await self._connect(recorder)
            self.toolbox = self._assemble()
        setup = self._state.setup
        warnings = [*setup.warnings, *self.toolbox.warnings, *tracing_warnings(setup.workspace.env)]
        for warning in warnings:
            recorder.notice(warning, "warning")
        self._is_connected = True

    def warn_of_model(self, recorder: Recorder) -> None:
        """Give the warnings that need the engine's knowledge of the model, each only once."""
        for warning in thinking_warnings(self._state.setup, self.known_models):
            if warning not in self._model_warnings:
                self._model_warnings.add(warning)
                recorder.notice(warning, "warning")

    async def set_output_schema(self, schema: dict[str, Any] | None) -> None:
        """Have turns end with another kind of result. An engine is told only as it starts."""
        await self.stop_engine()
        self._state.record.schema = schema
        self.toolbox = self._assemble()

    @property
    def has_engine(self) -> bool:
        return self._engine is not None

    @property
    def known_models(self) -> list[KnownModel]:
        """Empty while there is no engine."""
        return self._engine.models if self._engine else []

    async def engine(self, replay: Call | None = None, *, obeys_commands: bool = False) -> "Engine":
        """The engine, started if need be. `replay` is a parked call to take up again."""
        if self._engine is None:
            from agentkit.engine.process import Engine  # Importing the SDK takes a second.

            self.usage.reset_for_engine()
            launch = plan_launch(self._state, self.toolbox, self.usage.engine_budget, replay)
            launch = replace(launch, obeys_commands=obeys_commands)
            self._engine = Engine(launch, lambda: self.supervisor)
            await self._engine.start()
            self.usage.prices.known = self.known_models
        return self._engine

    async def interrupt_engine(self) -> None:
        if self._engine:
            await self._engine.interrupt()

    async def stop_engine(self) -> None:
        engine = self._engine
        self._engine = None
        if engine:
            await engine.close()

    async def set_model(self, model: str) -> None:
        if self._engine:
            await self._engine.set_model(model)
        self._state.change(model=model)

    def status(self) -> SessionStatus:
        setup = self._state.setup
        servers = dict.fromkeys(setup.servers, False)
        for connection in self._connections:
            servers[connection.name] = connection.is_connected
        commands = {name: command.help for name, command in setup.commands.items()}
        return SessionStatus(
            mode=setup.settings.mode,
            model=setup.settings.model,
            usage=self.usage.so_far,
            context_tokens=self.usage.context_tokens,
            context_window=self.usage.context_window,
            models=tuple(model.alias for model in self.known_models),
            tools=tuple(map(short_name, self.toolbox.tools)),
            subagents=tuple(subagent.name for subagent in setup.subagents),
            commands=commands,
            extensions={**dict.fromkeys(setup.extensions.on), **setup.extensions.off},
            mcp_servers=servers,
        )

    async def close(self) -> None:
        closing = [connection.close() for connection in self._connections]
        await asyncio.gather(self.stop_engine(), self.tracer.close(), *closing)
        await self.shell.close()

    async def _connect(self, recorder: Recorder) -> list[Tool]:
        from agentkit.toolbox.mcp.connection import Connection
        from agentkit.toolbox.mcp.tools import server_tools

        setup = self._state.setup
        if not self._connections:
            for name, server in setup.servers.items():
                connection = Connection(name, server, setup.files, setup.vault, self._ask)
                self._connections.append(connection)
        starting = [connection.connect() for connection in self._connections]
        outcomes = await asyncio.gather(*starting, return_exceptions=True)
        tools: list[Tool] = []
        for connection, outcome in zip(self._connections, outcomes, strict=True):
            if isinstance(outcome, EngineError) and connection.server.optional:
                recorder.notice(str(outcome), "warning")
            elif isinstance(outcome, BaseException):
                raise outcome
            else:
                tools += server_tools(connection, self._report_progress)
        return tools

    async def _ask(self, question: Question) -> Answer | None:
        return await self.supervisor.ask_for_server(question)

    def _report_progress(self, text: str) -> None:
        self.supervisor.report_progress(text)

    def _assemble(self) -> Toolbox:
        state = self._state
        return assemble(
            state.setup,
            self._server_tools,
            state.record.schema,
            state.leave_plan_mode,
            self.shell,
            self._report_progress,
        )
