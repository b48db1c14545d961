"""agentkit mcp"""

import asyncio
import sys
from contextlib import redirect_stdout

from agentkit.cli.options import AgentName, ProjectDir
from agentkit.project.files.workspace import Workspace


def mcp(agent: AgentName, project: ProjectDir = None) -> None:
    """Serve one agent, by name, as an MCP server on standard input and output."""
    from mcp.server.stdio import stdio_server  # Slow to import, which help need not be.

    from agentkit.serve.callers import Caller
    from agentkit.serve.mcp_server import mcp_server
    from agentkit.serve.pool import SessionPool

    async def serve() -> None:
        with redirect_stdout(sys.stderr):
            pool = SessionPool(Workspace.find(project), [agent], max_live=8, idle_seconds=120)
        server = mcp_server(pool, Caller())
        try:
            async with stdio_server() as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
        finally:
            await pool.close()

    asyncio.run(serve())
