"""Which outside MCP servers a session has: the agent's, the config's, a trusted `.mcp.json`'s."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.config import trust
from agentkit.project.config.layers import read_config_text
from agentkit.project.config.mistakes import dotted, explain
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import McpServer

MCP_JSON = ".mcp.json"


def shared_servers(workspace: Workspace) -> dict[str, Any]:
    """The servers in the project's `.mcp.json`, as written, keyed as trust records them."""
    path = workspace.root / MCP_JSON
    try:
        servers = json.loads(read_config_text(path) or "{}").get("mcpServers", {})
        return {f"{MCP_JSON}:{name}": dict(server) for name, server in servers.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is not a valid list of MCP servers: {error}") from None


def gather_servers(
    declared: Mapping[str, McpServer], vault: Vault, warn: Callable[[str], None]
) -> dict[str, McpServer]:
    """Every server, with its secrets filled in."""
    servers = {}
    # The file belongs to other tools too, so nothing in it stops a run.
    try:
        shared = shared_servers(vault.workspace)
        if waiting := trust.untrusted(shared, vault.workspace):
            warn(_("Not started until you run `agentkit trust`: {names}", names=", ".join(waiting)))
        for key in sorted(shared.keys() - waiting.keys()):
            servers[key.partition(":")[2]] = _from_json(key, shared[key], vault)
    except UsageError as error:
        warn(str(error))
    return {name: _filled(name, s, vault) for name, s in {**servers, **declared}.items()}


def _from_json(key: str, entry: Mapping[str, Any], vault: Vault) -> McpServer:
    def variable(match: re.Match[str]) -> str:
        value = vault.workspace.env.get(match[1], match[2])
        if value is None:
            raise UsageError(f"{key} needs the variable {match[1]}. Set it.")
        vault.note_credential(match[1], value)
        return json.dumps(value)[1:-1]

    known = {k: v for k, v in entry.items() if k in ("command", "args", "env", "url", "headers")}
    fields = json.loads(re.sub(r"\$\{(\w+)(?::-([^}\"\\]*))?\}", variable, json.dumps(known)))
    fields |= {"transport": "sse" if entry.get("type") == "sse" else "http", "optional": True}
    try:
        return McpServer.model_validate(fields)
    except ValidationError as error:
        raise UsageError(explain(error, McpServer, lambda at: dotted((key, *at)))) from None


def _filled(name: str, server: McpServer, vault: Vault) -> McpServer:
    def fill(table: Mapping[str, str]) -> dict[str, str]:
        filled = {key: vault.fill(text, f"mcp_servers.{name}") for key, text in table.items()}
        for key, value in filled.items():
            vault.note_credential(key, value)
        return filled

    return server.model_copy(update={"env": fill(server.env), "headers": fill(server.headers)})
