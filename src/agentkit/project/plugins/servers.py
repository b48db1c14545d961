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
from agentkit.spec.settings import McpServer, Settings

MCP_JSON = ".mcp.json"

_JSON_FIELDS = ("command", "args", "env", "url", "headers")
# `${NAME}`, or `${NAME:-default}`.
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}\"\\]*))?\}")


def shared_servers(workspace: Workspace) -> dict[str, Any]:
    """The servers in the project's `.mcp.json`, as written, keyed as trust records them."""
    path = workspace.config_root / MCP_JSON
    try:
        document = json.loads(read_config_text(path) or "{}")
        servers = document.get("mcpServers", {})
        return {f"{MCP_JSON}:{name}": dict(server) for name, server in servers.items()}
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is not a valid list of MCP servers: {error}") from None


def gather_servers(
    declared: Mapping[str, McpServer], settings: Settings, vault: Vault, warn: Callable[[str], None]
) -> dict[str, McpServer]:
    """The trusted servers of `.mcp.json` and the `declared` ones, with their secrets filled in."""
    servers = {}
    # The file belongs to other tools too, so nothing in it stops a run.
    try:
        shared = shared_servers(vault.workspace)
        if waiting := trust.untrusted(shared, vault.workspace):
            warn(_("Not started until you run `agentkit trust`: {names}", names=", ".join(waiting)))
        for key in sorted(shared.keys() - waiting.keys()):
            name = key.removeprefix(f"{MCP_JSON}:")
            servers[name] = _from_json(key, shared[key], vault)
    except UsageError as error:
        warn(str(error))
    servers.update(declared)
    return {name: _with_secrets(name, server, vault) for name, server in servers.items()}


def _from_json(key: str, entry: Mapping[str, Any], vault: Vault) -> McpServer:
    """An entry of `.mcp.json` as an optional server, with its variables expanded."""

    def expand(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = vault.workspace.env.get(name, default)
        if value is None:
            raise UsageError(f"{key} needs the variable {name}. Set it.")
        vault.note_credential(name, value)
        return json.dumps(value)[1:-1]  # It goes inside a JSON string.

    known = {field: value for field, value in entry.items() if field in _JSON_FIELDS}
    fields = json.loads(_VARIABLE.sub(expand, json.dumps(known)))
    fields["transport"] = "sse" if entry.get("type") == "sse" else "http"
    fields["optional"] = True
    try:
        return McpServer.model_validate(fields)
    except ValidationError as error:
        message = explain(error, McpServer, lambda location: dotted((key, *location)))
        raise UsageError(message) from None


def _with_secrets(name: str, server: McpServer, vault: Vault) -> McpServer:
    """The server with each `{{secret:NAME}}` in its environment and headers filled in."""

    def fill(table: Mapping[str, str]) -> dict[str, str]:
        where = f"mcp_servers.{name}"
        filled = {key: vault.fill(text, where) for key, text in table.items()}
        for key, value in filled.items():
            vault.note_credential(key, value)
        return filled

    return server.model_copy(update={"env": fill(server.env), "headers": fill(server.headers)})
