"""Which outside MCP servers a session has: the agent's, the config's, and trusted shared ones."""

import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.config import trust
from agentkit.project.plugins.mcp_json import SharedServer, shared_servers
from agentkit.project.plugins.server_entries import to_server, unused_keys
from agentkit.project.secrets.vault import Vault
from agentkit.spec.oauth import OAuth
from agentkit.spec.settings import McpServer, Settings


def as_risky_settings(servers: Iterable[SharedServer]) -> dict[str, Any]:
    """Shared servers, as trust shows and records them."""
    risky: dict[str, Any] = {}
    for server in servers:
        risky.setdefault(server.key, server.to_trust)
    return risky


def gather_servers(
    declared: Mapping[str, McpServer], settings: Settings, vault: Vault, warn: Callable[[str], None]
) -> dict[str, McpServer]:
    """The trusted shared servers and the `declared` ones, with their secrets filled in."""
    servers = {}
    # These files belong to other tools too, so nothing in them stops a run.
    for shared in _trusted(
        shared_servers(vault.workspace, settings.plugin_roots, warn), vault, warn
    ):
        try:
            if shared.name in declared or shared.name in servers:
                raise UsageError("Another server of that name is used in its place.")
            servers[shared.name] = _with_secrets(shared.name, to_server(shared, vault), vault)
        except UsageError as error:
            warn(f"{shared.key} is not started. {error}")
            continue
        if unused := unused_keys(shared.entry):
            warn(f"{shared.key} has keys that are not used: {', '.join(unused)}.")
    for name, server in declared.items():
        servers[name] = _with_secrets(name, server, vault)
    return servers


def _trusted(
    found: list[SharedServer], vault: Vault, warn: Callable[[str], None]
) -> list[SharedServer]:
    """Those that the user trusts, in a fixed order. `warn` is told how to trust the others."""
    trusted = []
    waiting: dict[str, list[str]] = {}
    for server in sorted(found, key=lambda server: server.key):
        if trust.untrusted({server.key: server.to_trust}, vault.workspace):
            waiting.setdefault(_how_to_trust(server), []).append(server.key)
        else:
            trusted.append(server)
    for command, keys in waiting.items():
        names = ", ".join(keys)
        warn(_("Not started until you run `{command}`: {names}", command=command, names=names))
    return trusted


def _how_to_trust(server: SharedServer) -> str:
    """The command. It names a plugin root, since that may come from a flag or from code."""
    if server.plugin is None:
        return "agentkit trust"
    return shlex.join(["agentkit", "trust", "--set", f"plugin_roots={server.origin}"])


def _with_secrets(name: str, server: McpServer, vault: Vault) -> McpServer:
    """The server with each `{{secret:NAME}}` filled in, from the vault of the agent that has it."""

    def fill(table: Mapping[str, str]) -> dict[str, str]:
        where = f"mcp_servers.{name}"
        filled = {key: vault.fill(text, where) for key, text in table.items()}
        for key, value in filled.items():
            vault.note_credential(key, value)
        return filled

    update: dict[str, Any] = {"env": fill(server.env), "headers": fill(server.headers)}
    if server.oauth:
        update["oauth"] = _with_client_credentials(name, server.oauth, vault)
    return server.model_copy(update=update)


def _with_client_credentials(name: str, oauth: OAuth, vault: Vault) -> OAuth:
    filled = {}
    for key in ("client_secret", "private_key"):
        given = getattr(oauth, key)
        if isinstance(given, str):
            filled[key] = vault.fill(given, f"mcp_servers.{name}.oauth.{key}")
    return oauth.model_copy(update=filled)
