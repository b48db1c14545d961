"""Starting an agent's MCP servers, to account for all that each offers."""

import shutil
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentkit.errors import AgentkitError, ToolError, nearest
from agentkit.gates.policy import short_name
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.settings import McpServer
from agentkit.toolbox.tool import Tool

if TYPE_CHECKING:  # The MCP library is slow to import, and most agents have no server.
    from agentkit.toolbox.mcp.connection import Connection
    from agentkit.toolbox.mcp.provided import Provided


async def try_servers(setup: Setup, findings: list[Finding]) -> list[Tool]:
    """Connect to each MCP server, report what it offers, and return the servers' tools."""
    from agentkit.toolbox.mcp.connection import Connection
    from agentkit.toolbox.mcp.provided import Provided

    async def ask_nobody(question: object) -> None:
        return None

    tools: list[Tool] = []
    for name, server in setup.servers.items():
        connection = Connection(name, server, setup.files, setup.vault, ask_nobody)
        try:
            await connection.connect()
            provided = Provided(connection, setup.scrubber(), lambda progress: None)
            tools += provided.tools
            findings.append(await _summary(connection, provided))
            findings += [Finding("warning", warning) for warning in provided.warnings]
            findings += _unmatched_effects(name, server, provided)
        except AgentkitError as error:
            findings.append(Finding("warning" if server.optional else "error", str(error)))
        finally:
            await connection.close()
    return tools


def untried_servers(setup: Setup) -> Iterator[Finding]:
    """Say which servers a check of every agent did not start, and which could not."""
    names = ", ".join(setup.servers)
    command = f"agentkit check {setup.agent.name}"
    yield Finding("ok", f"MCP servers that were not started: {names}. `{command}` starts them.")
    for name, server in setup.servers.items():
        if server.command and "/" not in server.command and not shutil.which(server.command):
            yield Finding(
                "warning", f"The MCP server '{name}' needs {server.command}, not on PATH."
            )


def unconfined_servers(setup: Setup) -> Iterator[Finding]:
    """Say that the file scope does not hold the servers that are programs."""
    names = [name for name, server in setup.servers.items() if server.command]
    if names:
        yield Finding(
            "warning" if setup.settings.denied_paths else "ok",
            f"These MCP servers run as you, outside the sandbox: {', '.join(names)}. One that "
            "reads or writes files is not bound by denied_paths or the writable folders, and can "
            "reach .env.",
        )


async def _summary(connection: "Connection", provided: "Provided") -> Finding:
    """What was loaded from a server, a line for each kind."""
    lines = [f"The MCP server '{connection.name}' answers."]
    tools = []
    for own_name, full_name in provided.full_names.items():
        shown = short_name(full_name)
        tools.append(shown if shown == own_name else f"{own_name} (as {shown})")
    lines += _listed("Tools", tools)
    lines += _listed("Prompts", [f"/{name}" for name in provided.prompts])
    if provided.instructions:
        lines.append("Its instructions go to the model.")
    if provided.offer.has_resources:
        lines += await _resource_lines(connection, provided.warnings)
    return Finding("ok", "\n".join(lines))


async def _resource_lines(connection: "Connection", warnings: list[str]) -> list[str]:
    from agentkit.toolbox.mcp.listing import fetch_resources, fetch_templates

    try:
        resources = await connection.request(fetch_resources)
        templates = await connection.request(fetch_templates)
    except ToolError as error:
        warnings.append(f"Its resources could not be listed. {error}")
        return []
    for sentence in (*resources.left_out, *templates.left_out):
        warnings.append(f"The MCP server '{connection.name}': {sentence}")
    addresses = [template.uri_template for template in templates.entries]
    return [f"Resources: {len(resources.entries)}", *_listed("Resource templates", addresses)]


def _unmatched_effects(name: str, server: McpServer, provided: "Provided") -> Iterator[Finding]:
    from agentkit.toolbox.mcp.effects import is_matched

    names = provided.full_names
    for glob in server.effects:
        if not any(is_matched(glob, own_name, names[own_name]) for own_name in names):
            where = f"mcp_servers.{name}.effects"
            yield Finding("warning", f"{where}: '{glob}' matches no tool. {nearest(glob, names)}")


def _listed(heading: str, names: list[str]) -> list[str]:
    return [f"{heading}: {', '.join(names)}"] if names else []
