"""The in-process MCP server through which the engine reaches the host's tools."""

from collections.abc import Callable, Sequence
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server

from agentkit.engine.contract import TOOL_SERVER, Host, ToolDefinition
from agentkit.engine.names import Names
from agentkit.engine.schema import tool_schema

# Past its own limit, the engine would move a result to a folder that the model may not read.
_NO_SPILL = {"anthropic/maxResultSizeChars": 500_000}


def tool_server(
    definitions: Sequence[ToolDefinition], names: Names, host: Callable[[], Host]
) -> Server[Any]:
    """A server that lists `definitions`, and has the current turn's host run each call."""
    tools = [_as_mcp_tool(definition, names) for definition in definitions]

    async def list_tools(_context: object, _request: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(_context: object, request: Any) -> types.CallToolResult:
        # Only the id is taken from the request: what runs is what the gate saw under that id.
        output = await host().execute(request.meta["claudecode/toolUseId"])
        content: list[types.ContentBlock] = [types.TextContent(text=output.text or "(empty)")]
        for mime_type, data in output.images:
            content.append(types.ImageContent(mime_type=mime_type, data=data))
        return types.CallToolResult(content=content, is_error=output.is_error)

    return Server(TOOL_SERVER, on_list_tools=list_tools, on_call_tool=call_tool)


def _as_mcp_tool(definition: ToolDefinition, names: Names) -> types.Tool:
    return types.Tool(
        name=definition.name,
        description=definition.description,
        input_schema=tool_schema(definition.schema, names.aliases_of(definition.name)),
        annotations=types.ToolAnnotations(read_only_hint=definition.read_only),
        _meta=_NO_SPILL,
    )
