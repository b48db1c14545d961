"""A session as its extensions see it."""

import secrets
from typing import Any

from agentkit.errors import UsageError
from agentkit.events import ToolResult
from agentkit.gates.policy import Call
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.spec.extension import SessionStatus
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState

DIRECT_PREFIX = "direct_"
"""Starts the id of each call that an extension or a program makes, with no model."""


class ExtensionSession:
    """The host's `LiveSession`, which each extension has as `self.session`.

    With `subagent`, it is for the extensions of that delegate, whose calls are judged as its own.
    """

    def __init__(
        self, state: RunState, runtime: SessionRuntime, subagent: str | None = None
    ) -> None:
        self._subagent = subagent
        self._state = state
        self._runtime = runtime

    def status(self) -> SessionStatus:
        return self._runtime.status()

    def said_by_person(self) -> list[str]:
        said = []
        for entry in read_lines(self._state.folder / TRANSCRIPT):
            if entry["type"] in ("prompt", "answer"):
                said.append(entry.get("typed", entry["text"]))
        return said

    async def call_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        self._state.require_open()
        tool = self._runtime.toolbox.find(name, self._subagent)
        if tool.is_run_by_engine:
            raise UsageError(f"{name} is run by the engine, so only the model can call it.")
        call = Call(f"{DIRECT_PREFIX}{secrets.token_hex(8)}", tool.name, arguments, self._subagent)
        return await self._runtime.supervisor.perform(call)


def attach_to_extensions(state: RunState, runtime: SessionRuntime) -> None:
    """Give each extension of the agent, and of its delegates, its `session`."""
    for extension in state.setup.extensions.on.values():
        extension.session = ExtensionSession(state, runtime)
    for name, delegate in state.setup.delegates.items():
        for extension in delegate.extensions.on.values():
            extension.session = ExtensionSession(state, runtime, name)
