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


class ExtensionSession:
    """The host's `LiveSession`, which each extension has as `self.session`."""

    def __init__(self, state: RunState, runtime: SessionRuntime) -> None:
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
        tool = self._runtime.toolbox.find(name)
        if tool.is_run_by_engine:
            raise UsageError(f"{name} is run by the engine, so only the model can call it.")
        call = Call(f"direct_{secrets.token_hex(8)}", tool.name, arguments)
        return await self._runtime.supervisor.perform(call)
