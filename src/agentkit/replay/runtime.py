"""A session's tools as a replay has them: judged as today's, and never run."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any

from agentkit.asking import Answer
from agentkit.gates.policy import RESULT_TOOL
from agentkit.project.setup import Setup
from agentkit.replay.recording import RecordedCall, Recording
from agentkit.spec.tools import Effect, Output
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import RunState
from agentkit.toolbox.asking import PLAN_TOOL
from agentkit.toolbox.assembly import Toolbox, assemble
from agentkit.toolbox.mcp.effects import stated_effect
from agentkit.toolbox.methods import full_name
from agentkit.toolbox.tool import Arguments, Tool

SERVED: ContextVar[Output] = ContextVar("served")
"""The recorded result of the call that is being carried out."""

# These act on nothing but the conversation and the mode, and a replay needs what they do.
_LEFT_TO_RUN = ("Agent", RESULT_TOOL, PLAN_TOOL)


class ReplayRuntime(SessionRuntime):
    """Starts no MCP server, and offers each tool as a stand-in."""

    def __init__(self, state: RunState, recording: Recording) -> None:
        self._recording = recording
        super().__init__(state)

    async def connect_servers(self, recorder: Recorder) -> None:
        """Do nothing: the servers' tools are taken from the recording."""

    def _assemble(self) -> Toolbox:
        state = self._state
        server_tools = _tools_of_servers(state.setup, self._recording)
        toolbox = assemble(state.setup, server_tools, state.record.schema, state.leave_plan_mode)
        tools = {name: _standing_in_for(tool) for name, tool in toolbox.tools.items()}
        return replace(toolbox, tools=tools)


@dataclass(frozen=True)
class _EnginesTool(Tool):
    """A stand-in for one of the engine's own tools, which parks and resumes as those do."""

    @property
    def is_run_by_engine(self) -> bool:
        return True


def _standing_in_for(tool: Tool) -> Tool:
    if tool.name in _LEFT_TO_RUN:
        return tool
    if not tool.is_run_by_engine:
        return replace(tool, run=_serve_result)
    values = {field.name: getattr(tool, field.name) for field in fields(tool)}
    values.update(run=_serve_result, schema=tool.schema or {"type": "object"})
    return _EnginesTool(**values)


async def _serve_result(_arguments: Arguments, _answer: Answer | None) -> Output:
    return SERVED.get()


def _tools_of_servers(setup: Setup, recording: Recording) -> list[Tool]:
    """The tools that the run called on those of its servers that the config still has."""
    tools = []
    for server in setup.servers:
        calls_by_tool: dict[str, list[RecordedCall]] = {}
        for call in recording.calls.values():
            if call.tool.startswith(full_name(server, "")) and call.was_offered:
                calls_by_tool.setdefault(call.tool, []).append(call)
        for name, calls in calls_by_tool.items():
            tool = Tool(
                name,
                _effect(calls[0], setup.servers[server].effects),
                run=_serve_result,
                schema={"type": "object", "properties": _properties(calls)},
                is_untrusted=any(call.is_untrusted for call in calls),
                server=server,
            )
            tools.append(tool)
    return tools


def _effect(call: RecordedCall, stated: Mapping[str, Effect]) -> Effect:
    """As today's config states it, or else as it was. An older run did not record that."""
    recorded: Effect = call.decision.get("effect", "external")
    return stated_effect(stated, call.tool) or recorded


def _properties(calls: list[RecordedCall]) -> dict[str, Any]:
    """What these calls show of the tool's schema: its parameters' names, and their defaults."""
    properties: dict[str, Any] = {}
    for call in calls:
        for name in call.decision["arguments"]:
            properties.setdefault(name, {})
        for name, value in call.decision.get("received", {}).items():
            if name not in call.decision["arguments"]:
                properties[name] = {"default": value}
    return properties
