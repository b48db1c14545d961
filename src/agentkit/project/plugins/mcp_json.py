"""Finding the MCP servers that a project's `.mcp.json` and its plugins declare."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.manifests import PluginFolder, plugin_folders, read_json_object

MCP_JSON = ".mcp.json"

_BUNDLE_SUFFIXES = (".mcpb", ".dxt")


@dataclass(frozen=True)
class SharedServer:
    """A server's entry as written, in a file that other tools read too."""

    name: str
    entry: Mapping[str, Any]
    origin: str
    """`.mcp.json`, or the plugin root that it came from."""
    plugin: PluginFolder | None = None

    @property
    def key(self) -> str:
        """What trust records it under, and messages call it."""
        return f"{self.origin}:{self.name}"

    @property
    def to_trust(self) -> dict[str, Any]:
        """The entry, and what else in a plugin decides what it starts."""
        if self.plugin is None:
            return dict(self.entry)
        shown: dict[str, Any] = {"server": self.entry, "folder": str(self.plugin.root)}
        written = json.dumps(self.entry, ensure_ascii=False)
        for key in self.plugin.options:
            if f"user_config.{key}" in written:
                shown[f"user_config.{key}"] = self.plugin.default_of(key)
        return shown


def shared_servers(
    workspace: Workspace, plugin_roots: Iterable[Path], warn: Callable[[str], None]
) -> list[SharedServer]:
    """The project's servers, and then its plugins'. `warn` is told of what cannot be read."""
    servers = []
    for name, entry in _entries_in_file(workspace.config_root / MCP_JSON, warn):
        servers.append(SharedServer(name, entry, MCP_JSON))
    for root in dict.fromkeys(map(workspace.resolve, plugin_roots)):
        # The skills extension reads the same manifests, and is the one to warn of them.
        for plugin in plugin_folders(root, lambda path: True, lambda warning: None):
            # A later entry replaces an earlier one of its name.
            for name, entry in dict(_entries_in_plugin(plugin, warn)).items():
                full_name = re.sub(r"[^A-Za-z0-9_-]", "_", f"plugin_{plugin.name}_{name}")
                servers.append(SharedServer(full_name, entry, _shown(root, workspace), plugin))
    return servers


def _entries_in_plugin(
    plugin: PluginFolder, warn: Callable[[str], None]
) -> Iterator[tuple[str, dict[str, Any]]]:
    places = plugin.declared("mcpServers")
    if os.path.lexists(plugin.root / MCP_JSON):
        places.insert(0, MCP_JSON)
    where = f"The plugin '{plugin.name}'"
    for place in places:
        if isinstance(place, dict):
            yield from _entries(place, where, warn)
        elif str(place).endswith(_BUNDLE_SUFFIXES) or "://" in str(place):
            warn(f"{where}: the bundle {place} is not started. Add its server to mcp_servers.")
        else:
            try:
                yield from _entries_in_file(plugin.locate(place), warn)
            except UsageError as error:
                warn(f"{where}, mcpServers: {error}")


def _entries_in_file(
    path: Path, warn: Callable[[str], None]
) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        document = read_json_object(path)
    except UsageError as error:
        warn(f"{error} None of its servers is started.")
        return
    yield from _entries(document, str(path), warn)


def _entries(
    document: Mapping[str, Any], where: str, warn: Callable[[str], None]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each server of an object, which may be wrapped in `mcpServers`."""
    servers = {key: value for key, value in document.items() if key != "$schema"}
    if "mcpServers" in servers:
        wrapped = servers.pop("mcpServers")
        if servers:
            warn(f"{where}: only mcpServers is used, and not {', '.join(servers)}.")
        if not isinstance(wrapped, dict):
            warn(f"{where}: mcpServers should be an object, with each server under its name.")
            return
        servers = wrapped
    elif _is_table_of_servers(servers.get("servers")):
        warn(f"{where} has VS Code's form, so none of it is used. Rename servers to mcpServers.")
        return
    for name, entry in servers.items():
        if isinstance(entry, dict):
            yield name, entry
        else:
            warn(f"{where}: '{name}' is not started. It should be an object with a command or url.")


def _is_table_of_servers(value: object) -> bool:
    """One server's entry has text in it: its command or its url."""
    return isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values())


def _shown(root: Path, workspace: Workspace) -> str:
    if root.is_relative_to(workspace.root):
        return str(root.relative_to(workspace.root))
    return str(root)
