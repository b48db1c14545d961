"""Starting an agent's MCP servers, to see what each offers."""

from agentkit.errors import AgentkitError
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.toolbox.tool import Tool


async def try_servers(setup: Setup, findings: list[Finding]) -> list[Tool]:
    """Connect to each MCP server, report whether it answers, and return the servers' tools."""
    from agentkit.toolbox.mcp.connection import Connection
    from agentkit.toolbox.mcp.tools import server_tools

    async def ask_nobody(question: object) -> None:
        return None

    tools: list[Tool] = []
    for name, server in setup.servers.items():
        connection = Connection(name, server, setup.files, setup.vault, ask_nobody)
        try:
            await connection.connect()
            tools += server_tools(connection, lambda progress: None)
            findings.append(Finding("ok", f"The MCP server '{name}' answers."))
        except AgentkitError as error:
            findings.append(Finding("warning" if server.optional else "error", str(error)))
        finally:
            await connection.close()
    return tools
