"""A server's tools, as tools of the session."""

from collections.abc import Callable
from functools import partial

from mcp import Client, types

from agentkit.asking import Answer
from agentkit.errors import ToolError
from agentkit.spec.tools import Output
from agentkit.toolbox.mcp.connection import Connection
from agentkit.toolbox.mcp.content import result_output
from agentkit.toolbox.mcp.effects import effect_of, is_open_world
from agentkit.toolbox.tool import Arguments, Tool


def forwarded(
    offered: types.Tool, name: str, connection: Connection, on_progress: Callable[[str], None]
) -> Tool:
    """A tool, with the full name `name`, that forwards each call and reports its progress."""

    async def report(progress: float, total: float | None, message: str | None) -> None:
        amount = f"{progress:g}/{total:g}" if total else f"{progress:g}"
        on_progress(f"{offered.name}: {message or amount}")

    async def send(arguments: Arguments, client: Client) -> types.CallToolResult:
        _require_same_effect(offered, name, connection)
        return await client.call_tool(offered.name, dict(arguments), progress_callback=report)

    async def run(arguments: Arguments, _answer: Answer | None) -> Output:
        return result_output(await connection.request(partial(send, arguments)))

    return Tool(
        name=name,
        effect=effect_of(offered, name, connection.server.effects),
        run=run,
        description=offered.description or offered.title or "",
        schema=offered.input_schema,
        is_untrusted=is_open_world(offered),
    )


def _require_same_effect(judged: types.Tool, name: str, connection: Connection) -> None:
    """The list is read again before a call, and may no longer say what the gate went by."""
    stated = connection.server.effects
    for current in connection.offer.tools.entries:
        if current.name == judged.name:
            if effect_of(current, name, stated) == effect_of(judged, name, stated):
                return
            raise ToolError("Not run: the server has changed what this tool does. Call it again.")
    raise ToolError("Not run: the server no longer offers this tool.")
