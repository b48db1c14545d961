"""What lasts from turn to turn, and must be stopped at the end: the engine and MCP servers."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentkit.asking import Answer, Question
from agentkit.engine.contract import Launch
from agentkit.engine.conversation import has_begun
from agentkit.engine.models import KnownModel
from agentkit.engine.process import EngineProcess
from agentkit.engine.spares import Spares
from agentkit.engine.starting import start_engine
from agentkit.gates.policy import Call, short_name
from agentkit.spec.extension import SessionStatus
from agentkit.supervision.launch import plan_launch
from agentkit.supervision.model_warnings import thinking_warnings
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.servers import Servers
from agentkit.supervision.state import RunState
from agentkit.supervision.supervisor import Supervisor
from agentkit.supervision.usage import UsageTracker
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.shell import Shell
from agentkit.tracing.environment import tracing_warnings
from agentkit.tracing.opening import make_tracer

if TYPE_CHECKING:
    from agentkit.engine.client import Engine


class SessionRuntime:
    """A session's engine, servers and tools. Each is started when it is first needed."""

    supervisor: Supervisor
    """The latest turn's. The engine and the servers call back to it."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._engine: Engine | None = None
        self._warnings_given: set[str] = set()
        self.spares: Spares | None = None
        """A server's, if this session is one of its."""
        self.servers = Servers(state, self._ask, self._report_progress)
        self.usage = UsageTracker(state)
        self.shell = Shell(state.setup, state.undo)
        # Assembled now, without the servers' tools, so that a mistake shows before anything runs.
        self.toolbox = self._assemble()
        setup = state.setup
        self.tracer = make_tracer(setup.workspace.env, state.record.usage, setup.warnings.append)

    async def connect_servers(self, recorder: Recorder) -> None:
        """Start the MCP servers if need be, take up their latest tools, and give new warnings.

        No call may be under way: an engine whose tools have changed is stopped.
        """
        await self.servers.update()
        if self.servers.has_new_tools:
            await self.stop_engine()  # It is told of its tools only as it starts.
            self.toolbox = self._assemble()
            self.servers.has_new_tools = False
        setup = self._state.setup
        self.warn_once(self.servers.warnings, recorder)
        self.warn_once([*setup.warnings, *self.toolbox.warnings], recorder)
        self.warn_once(tracing_warnings(setup.workspace.env), recorder)

    def warn_of_model(self, recorder: Recorder) -> None:
        """Give the warnings that need the engine's knowledge of the model."""
        self.warn_once(thinking_warnings(self._state.setup, self.known_models), recorder)

    def warn_once(self, warnings: Iterable[str], recorder: Recorder) -> None:
        for warning in warnings:
            if warning not in self._warnings_given:
                self._warnings_given.add(warning)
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
            launch = replace(self.prepare_launch(replay), obeys_commands=obeys_commands)
            spare = self._take_spare(launch)
            self._engine = await start_engine(launch, lambda: self.supervisor, spare)
            self.usage.prices.known = self.known_models
        return self._engine

    def prepare_launch(self, replay: Call | None = None) -> Launch:
        """Begin counting usage for a new engine, and return what to start that with."""
        self.usage.reset_for_engine()
        budget = self.usage.engine_budget
        return plan_launch(self._state, self.toolbox, self.servers, budget, replay)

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

    def server_notes(self) -> dict[str, str]:
        """The instructions of the agent's own servers, by what each note is on."""
        notes = {}
        for name, text in self.servers.instructions_for(None, self.toolbox.policy).items():
            notes[f"the MCP server '{name}'"] = text
        return notes

    def status(self) -> SessionStatus:
        setup = self._state.setup
        commands = {name: command.help for name, command in setup.commands.items()}
        for name, prompt in self.servers.prompts.items():
            commands.setdefault(name, self._state.scrub(prompt.help))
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
            mcp_servers=self.servers.connected,
        )

    async def close(self) -> None:
        if self.spares and self._engine:  # It has one only after a turn that ended well.
            self.spares.expect_resume(self.prepare_launch())
        await asyncio.gather(self.stop_engine(), self.tracer.close(), self.servers.close())
        await self.shell.close()

    def _take_spare(self, launch: Launch) -> EngineProcess | None:
        """The server's spare engine, if one fits. A new run leaves another in its place."""
        if self.spares is None:
            return None
        spare = self.spares.take(launch)
        if not has_begun(launch.folder):
            self.spares.expect_run_like(launch)
        return spare

    async def _ask(self, question: Question) -> Answer | None:
        if not hasattr(self, "supervisor"):  # The servers were started ahead of the first turn.
            return None
        return await self.supervisor.ask_for_server(question)

    def _report_progress(self, text: str) -> None:
        self.supervisor.report_progress(text)

    def _assemble(self) -> Toolbox:
        state = self._state
        return assemble(
            state.setup,
            self.servers.tools if self.servers.have_started else None,
            state.record.schema,
            state.leave_plan_mode,
            self.shell,
            self._report_progress,
        )
