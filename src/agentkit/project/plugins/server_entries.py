"""Turning an entry of `.mcp.json` into an `McpServer`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentkit.errors import UsageError
from agentkit.project.config.mistakes import dotted, explain
from agentkit.project.plugins.mcp_json import SharedServer
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import McpServer

_FIELDS = ("command", "args", "env", "url", "headers", "oauth")
# These are read below, or change nothing: every server's tools are always loaded.
_OTHER_KEYS = ("type", "disabled", "description", "alwaysLoad")
_TYPES = ("stdio", "http", "streamablehttp", "sse")
_LEAST_TIMEOUT_MS = 1000
_MAX_NESTING = 4
# `${NAME}`, `${NAME:-default}`, or `${user_config.KEY}`.
_VARIABLE = re.compile(r"\$\{(user_config\.)?(\w+)(?::-([^}]*))?\}")


def to_server(shared: SharedServer, vault: Vault) -> McpServer:
    """The entry as an optional server. Raises `UsageError` with why it cannot be started."""
    entry = shared.entry
    if entry.get("disabled") is True:
        raise UsageError("It is marked as disabled.")
    kind = re.sub(r"[-_]", "", str(entry.get("type") or "http").lower())
    if kind not in _TYPES:
        raise UsageError(f"Its type is '{entry['type']}'. Only stdio, http and sse are supported.")
    variables = _Variables(shared, vault)
    fields = variables.expand({key: entry[key] for key in _FIELDS if entry.get(key) is not None})
    fields["transport"] = "sse" if kind == "sse" else "http"
    fields["optional"] = True
    if _has_timeout(entry):
        fields["call_timeout"] = entry["timeout"] / 1000
    try:
        server = McpServer.model_validate(fields)
    except ValidationError as error:
        message = explain(error, McpServer, lambda location: dotted(location) or "Its entry")
        raise UsageError(message.replace("\n", " ")) from None
    if server.command is None:
        return server
    variables.make_data_folder()
    return server.model_copy(update={"env": {**variables.folders, **server.env}})


def unused_keys(entry: Mapping[str, Any]) -> list[str]:
    """The keys that another tool would act on, and `to_server` does not."""
    used = [*_FIELDS, *_OTHER_KEYS]
    if _has_timeout(entry):
        used.append("timeout")
    return [key for key in entry if key not in used]


def _has_timeout(entry: Mapping[str, Any]) -> bool:
    """The format counts in milliseconds, and ignores less than a second."""
    timeout = entry.get("timeout")
    return isinstance(timeout, int | float) and _LEAST_TIMEOUT_MS <= timeout < 2**53


class _Variables:
    """What `${...}` stands for in one entry."""

    def __init__(self, shared: SharedServer, vault: Vault) -> None:
        self._plugin = shared.plugin
        self._vault = vault
        self.folders = {"CLAUDE_PROJECT_DIR": str(vault.workspace.root)}
        if shared.plugin:
            data = vault.workspace.user_data_dir / "skills" / shared.plugin.data_name
            self.folders["CLAUDE_PLUGIN_ROOT"] = str(shared.plugin.root)
            self.folders["CLAUDE_PLUGIN_DATA"] = str(data)

    def expand(self, value: Any, depth: int = 0) -> Any:
        """A JSON value with the variables in its texts filled in."""
        if depth > _MAX_NESTING:
            raise UsageError("Its entry is nested too deeply.")
        if isinstance(value, str):
            return _VARIABLE.sub(self._value_of, value)
        if isinstance(value, list):
            return [self.expand(item, depth + 1) for item in value]
        if isinstance(value, dict):
            return {key: self.expand(item, depth + 1) for key, item in value.items()}
        return value

    def make_data_folder(self) -> None:
        if folder := self.folders.get("CLAUDE_PLUGIN_DATA"):
            try:
                Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise UsageError(f"Cannot make {folder}: {error.strerror}.") from None

    def _value_of(self, match: re.Match[str]) -> str:
        is_option, name, default = match.groups()
        if is_option:
            return self._option(name)
        if name in self.folders:
            return self.folders[name]
        return self._from_environment(name, default)

    def _option(self, key: str) -> str:
        if self._plugin is None or key not in self._plugin.options:
            raise UsageError(f"It uses the option {key}, which no userConfig declares.")
        option = self._plugin.options[key]
        default = self._plugin.default_of(key)
        if default is None and not option.get("required"):
            default = ""
        value = self._from_environment(f"CLAUDE_PLUGIN_OPTION_{key.upper()}", default)
        if option.get("sensitive"):
            self._vault.note_credential(f"secret.{key}", value)
        return value

    def _from_environment(self, name: str, default: str | None) -> str:
        value = self._vault.workspace.env.get(name, default)
        if value is None:
            raise UsageError(f"It needs the variable {name}. Set it.")
        self._vault.note_credential(name, value)
        return value
