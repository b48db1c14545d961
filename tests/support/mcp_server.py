"""An MCP server that misbehaves on request. With a port, it serves HTTP."""

import asyncio
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations

server = MCPServer("trial")
READ = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ)
def look(tags: dict[str, str] | None = None) -> str:
    return f"looked at {tags}"


@server.tool()
def post(text: str = "") -> str:
    return f"posted {len(text)} characters: {text}"


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def wipe() -> str:
    return "wiped"


@server.tool(annotations=READ)
def die() -> str:
    print(f"dying with {os.environ.get('API_TOKEN')}", file=sys.stderr, flush=True)
    os._exit(1)


@server.tool(annotations=READ)
async def hang() -> str:
    await asyncio.sleep(600)


@server.tool(annotations=READ)
def header(ctx: Context) -> str:
    return ctx.request_context.request.headers["authorization"][::-1]


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", port=int(sys.argv[1]))
    else:
        server.run()
