"""A session as its extensions see it."""

import secrets
from typing import TYPE_CHECKING, Any

from agentkit.errors import UsageError
from agentkit.events import ToolResult
from agentkit.gates.policy import Call, short_name
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.spec.extension import SessionStatus

if TYPE_CHECKING:
    from agentkit.supervision.rig import Rig


class Live:
    def __init__(self, rig: "Rig") -> None:
        self._rig = rig

    def status(self) -> SessionStatus:
        rig, setup = self._rig, self._rig.state.setup
        connected = {connection.name: connection.is_connected for connection in rig.connections}
        models = rig.engine.info.get("models", ()) if rig.engine else ()
        return SessionStatus(
            mode=setup.settings.mode,
            model=setup.settings.model,
            usage=rig.ledger.so_far,
            context_tokens=rig.ledger.context_tokens,
            context_window=rig.ledger.context_window,
            models=tuple(model["value"] for model in models),
            tools=tuple(map(short_name, rig.supervisor.toolbox.tools)),
            subagents=tuple(subagent.name for subagent in setup.subagents),
            commands={name: command.help for name, command in setup.commands.items()},
            extensions={**dict.fromkeys(setup.extensions.on), **setup.extensions.off},
            mcp_servers={name: connected.get(name, False) for name in setup.servers},
        )

    def said_by_person(self) -> list[str]:
        entries = read_lines(self._rig.state.folder / TRANSCRIPT)
        return [e.get("typed", e["text"]) for e in entries if e["type"] in ("prompt", "answer")]

    async def call_tool(self, name: str, /, **arguments: Any) -> ToolResult:
        tool = self._rig.supervisor.toolbox.find(name)
        if tool.run is None:
            raise UsageError(f"{name} is run by the engine, so only the model can call it.")
        call = Call(f"direct_{secrets.token_hex(8)}", tool.name, arguments)
        return await self._rig.supervisor.perform(call)
