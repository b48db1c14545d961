"""A session's MCP servers: starting them, and keeping up with what they offer."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from typing import TYPE_CHECKING

from agentkit.asking import Answer, Question
from agentkit.errors import EngineError, LoginNeededError, describe
from agentkit.gates.policy import Policy
from agentkit.supervision.state import RunState
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Tool

if TYPE_CHECKING:  # The MCP library is slow to import, and most agents have no server.
    from agentkit.toolbox.mcp.connection import Connection
    from agentkit.toolbox.mcp.prompts import ServerPrompt
    from agentkit.toolbox.mcp.provided import Provided


class Servers:
    """The connections, and what each server that has started provides."""

    def __init__(
        self,
        state: RunState,
        ask: Callable[[Question], Awaitable[Answer | None]],
        on_progress: Callable[[str], None],
    ) -> None:
        self._state = state
        self._ask = ask
        self._on_progress = on_progress
        self._connections: dict[str, Connection] = {}
        self._provided: dict[str, Provided] = {}
        self._given_up: dict[str, EngineError] = {}
        """The optional servers that did not start. They are not tried again."""
        self._login_warnings: list[str] = []
        self._starting = asyncio.Lock()
        self.has_new_tools = False
        """Whether `tools` has changed. Whoever takes the new ones up clears this."""

    async def update(self) -> None:
        """Start the servers that have yet to start, and learn what the others now offer.

        Raises `EngineError` if one that is not optional does not start.
        """
        async with self._starting:
            names = list(self._state.setup.servers)
            faults = await asyncio.gather(*map(self._start, names), return_exceptions=True)
        await self.refresh()
        for fault in faults:
            if fault:
                raise fault

    async def refresh(self) -> None:
        """Learn of changes in what the servers offer."""
        started = [self._connections[name] for name in self._provided]
        await asyncio.gather(*(connection.refresh() for connection in started))
        for connection in started:
            if connection.offer != self._provided[connection.name].offer:
                self._provide(connection)

    async def require_login_for(self, tool: str) -> None:
        """Raise `LoginNeededError` if this tool's server needs one, even an optional server."""
        for name, connection in self._connections.items():
            if connection.server.url and tool.startswith(full_name(name, "")):
                if isinstance(self._given_up.get(name), LoginNeededError):
                    raise self._given_up.pop(name)  # So it is tried again after the login.
                await connection.require_login()

    def take_login_needed(self) -> LoginNeededError | None:
        """The first login that a call has lacked since this was last asked, if it stops the run."""
        stopping = None
        for connection in self._connections.values():
            error = connection.login_needed
            connection.login_needed = None
            if error and connection.server.optional:
                self._login_warnings.append(describe(error))
            elif error:
                stopping = stopping or error
        return stopping

    @property
    def have_started(self) -> bool:
        """Whether each server has started, or has been given up."""
        return self._state.setup.servers.keys() <= {*self._provided, *self._given_up}

    @property
    def tools(self) -> list[Tool]:
        tools = []
        for provided in self._in_order().values():
            tools += provided.tools
        return tools

    @property
    def prompts(self) -> "dict[str, ServerPrompt]":
        """Those of the agent's own servers, by the name of the command."""
        prompts = {}
        for name, provided in self._in_order().items():
            if name in self._state.setup.own_servers:
                prompts.update(provided.prompts)
        return prompts

    @property
    def warnings(self) -> list[str]:
        """One for each server, tool or prompt that is left out."""
        warnings = [describe(error) for error in self._given_up.values()]
        for provided in self._in_order().values():
            warnings += provided.warnings
        return warnings + self._login_warnings

    @property
    def connected(self) -> dict[str, bool]:
        """Each server, with whether it is connected."""
        states = dict.fromkeys(self._state.setup.servers, False)
        for name, connection in self._connections.items():
            states[name] = connection.is_connected
        return states

    def instructions_for(self, subagent: str | None, policy: Policy) -> dict[str, str]:
        """The instructions, by server, for a subagent or under None for the agent itself."""
        setup = self._state.setup
        its_own: Collection[str] = ()
        if subagent is None:
            its_own = setup.own_servers
        elif subagent in setup.delegates:
            its_own = setup.delegates[subagent].servers
        instructions = {}
        for name, provided in self._in_order().items():
            has_a_tool = any(tool.name in policy.granted[subagent] for tool in provided.tools)
            if provided.instructions and (has_a_tool or (name in its_own and not provided.tools)):
                instructions[name] = provided.instructions
        return instructions

    async def close(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def _start(self, name: str) -> None:
        from agentkit.toolbox.mcp.connection import Connection

        if name in self._provided or name in self._given_up:
            return
        setup = self._state.setup
        server = setup.servers[name]
        if name not in self._connections:
            self._connections[name] = Connection(name, server, setup.files, setup.vault, self._ask)
        try:
            await self._connections[name].connect()
        except EngineError as error:
            if not server.optional:
                raise
            self._given_up[name] = error
            self.has_new_tools = True  # None will come from it, which is news too.
        else:
            self._provide(self._connections[name])

    def _provide(self, connection: "Connection") -> None:
        from agentkit.toolbox.mcp.provided import Provided

        earlier = self._provided.get(connection.name)
        provided = Provided(connection, self._state.scrub, self._on_progress)
        self._provided[connection.name] = provided
        if earlier is None or _as_seen(earlier.tools) != _as_seen(provided.tools):
            self.has_new_tools = True

    def _in_order(self) -> "dict[str, Provided]":
        """As the config has them, whichever started first, so that requests stay the same."""
        names = self._state.setup.servers
        return {name: self._provided[name] for name in names if name in self._provided}


def _as_seen(tools: list[Tool]) -> dict[str, object]:
    """All that the model and the gates know of these tools, in no order."""
    seen: dict[str, object] = {}
    for tool in tools:
        seen[tool.name] = (tool.description, tool.schema, tool.effect, tool.is_untrusted)
    return seen
