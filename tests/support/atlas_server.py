"""An MCP server with instructions, prompts, resources and tools that change. With a port, HTTP."""

import base64
import os
import sys

from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"
)
READ = types.ToolAnnotations(read_only_hint=True)

server = MCPServer("atlas", instructions=f"Give heights in metres. {os.environ.get('SAYS', '')}")


@server.tool(annotations=READ)
def peaks() -> types.CallToolResult:
    rows = {"rows": [{"peak": "Teide", "height": 3715}, {"peak": "Mulhacén", "height": 3479}]}
    return types.CallToolResult(
        content=[types.TextContent(text="2 rows.")], structured_content=rows
    )


@server.tool(annotations=READ)
def rivers() -> list[str]:
    return ["Ebro", "Tagus"]


@server.tool(annotations=READ)
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


def tides() -> str:
    return "High at noon."


@server.tool(annotations=READ)
async def open_sea_charts(ctx: Context) -> str:
    server.add_tool(tides)
    await ctx.notify_tools_changed()
    return "Opened."


@server.prompt()
def route(start: str, end: str, note: str = "none") -> str:
    """Plan a route."""
    return f"Plan a route from {start} to {end}. Note: {note}"


@server.prompt(name="read map")
def read_map() -> list[dict]:
    picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
    return [{"role": "user", "content": picture}, {"role": "assistant", "content": "A map."}]


@server.resource("atlas://cover", mime_type="image/png")
def cover() -> bytes:
    return PNG


@server.resource("atlas://anthem", mime_type="audio/ogg")
def anthem() -> bytes:
    return b"OggS"


@server.resource("atlas://towns/{name}")
def town(name: str) -> str:
    """One town's entry."""
    return f"{name} has a market."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
