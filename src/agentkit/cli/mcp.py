"""agentkit mcp"""

import asyncio
import sys
from contextlib import redirect_stdout

from agentkit.cli.options import AgentName, ProjectDir
from agentkit.project.files.workspace import Workspace


def mcp(agent: AgentName, project: ProjectDir = None) -> None:
    """Serve one agent, by name, as an MCP server on standard input and output."""
    from mcp.server.stdio import stdio_server  # Slow to import, which help need not be.

    from agentkit.serve.hub import Hub
    from agentkit.serve.mcp_server import mcp_server

    async def serve() -> None:
        with redirect_stdout(sys.stderr):
            hub = Hub(Workspace.find(project), [agent], max_live=8, idle_seconds=120)
        server, sweeping = mcp_server(hub), asyncio.create_task(hub.release_idle_ones())
        try:
            async with stdio_server() as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
        finally:
            sweeping.cancel()
            await hub.close()

    asyncio.run(serve())
