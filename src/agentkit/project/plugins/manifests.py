"""The plugins in a plugin root, as its `plugin.json` or `marketplace.json` declares them."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.project.config.layers import read_config_text

_MANIFEST = ".claude-plugin/plugin.json"
_MARKETPLACE = ".claude-plugin/marketplace.json"
# What a marketplace's entry adds to. For other keys, the plugin's own manifest has the last word.
_ADDED_UP = ("skills", "commands", "agents", "mcpServers")


@dataclass(frozen=True)
class PluginFolder:
    """A folder of skills, commands, subagents and MCP servers, with its manifest if it has one."""

    name: str
    root: Path
    manifest: Mapping[str, Any]
    marketplace: Path | None = None
    """The folder of the marketplace that lists it."""

    def declared(self, key: str) -> list[Any]:
        """What the manifest gives for a key that takes one item or several."""
        return _as_list(self.manifest.get(key))

    def locate(self, declared: object) -> Path:
        """A path from the manifest. Raises `UsageError` if it leaves the plugin or is not there."""
        return _locate(declared, self.root, self.marketplace or self.root)

    @property
    def options(self) -> dict[str, dict[str, Any]]:
        """The manifest's `userConfig`: what `${user_config.KEY}` may name."""
        options = {}
        for key, option in _as_object(self.manifest.get("userConfig")).items():
            options[key] = _as_object(option)
        return options

    def default_of(self, key: str) -> str | None:
        """An option's default, as text."""
        default = self.options.get(key, {}).get("default")
        if default is None or isinstance(default, str):
            return default
        return json.dumps(default)

    @property
    def data_name(self) -> str:
        """A name for its data folder, which a plugin of the same name elsewhere does not share."""
        return f"{self.name}-{hashlib.sha256(os.fsencode(self.root)).hexdigest()[:12]}"


def plugin_folders(
    root: Path, may_read: Callable[[Path], bool], warn: Callable[[str], None]
) -> list[PluginFolder]:
    """The plugin that a folder is, after the local ones that it lists if it is a marketplace.

    `warn` is told of each manifest and entry that cannot be used.
    """
    reader = _Reader(root, may_read, warn)
    plugins = reader.listed_plugins()
    if root not in reader.listed_roots:
        plugins.append(reader.plugin_at(root, {}, None))
    return plugins


def read_json_object(path: Path) -> dict[str, Any]:
    """Another tool's JSON file. One that is missing or blank reads as empty."""
    try:
        document = json.loads(read_config_text(path).rstrip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno} is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is nested too deeply, or holds too long a number.") from None
    if not isinstance(document, dict):
        raise UsageError(f"{path} should hold a JSON object.")
    return document


class _Reader:
    """Reads the manifests in one plugin root."""

    def __init__(
        self, root: Path, may_read: Callable[[Path], bool], warn: Callable[[str], None]
    ) -> None:
        self._root = root
        self._may_read = may_read
        self._warn = warn
        self.listed_roots: set[Path] = set()

    def listed_plugins(self) -> list[PluginFolder]:
        path = self._root / _MARKETPLACE
        marketplace = self._read(path)
        bare_names_in = _as_object(marketplace.get("metadata")).get("pluginRoot")
        plugins = []
        for listed in _as_list(marketplace.get("plugins")):
            entry = _as_object(listed)
            try:
                plugins.append(self._listed_plugin(entry, bare_names_in))
            except UsageError as error:
                self._warn(f"{path}: the plugin '{entry.get('name')}' is not loaded. {error}")
        return plugins

    def plugin_at(
        self, folder: Path, entry: Mapping[str, Any], marketplace: Path | None
    ) -> PluginFolder:
        own = self._read(folder / _MANIFEST)
        manifest = {**entry, **own}
        for key in _ADDED_UP:
            if key not in entry:
                continue
            manifest[key] = _as_list(own.get(key)) + _as_list(entry[key])
            keeps_usual_folder = own and key not in own and key in ("commands", "agents")
            if keeps_usual_folder and (folder / key).is_dir():
                manifest[key].insert(0, key)
        name = re.sub(r"[^\w-]+", "-", str(manifest.get("name") or folder.name)).strip("-")
        return PluginFolder(name or "plugin", folder, manifest, marketplace)

    def _listed_plugin(self, entry: Mapping[str, Any], bare_names_in: object) -> PluginFolder:
        source = entry.get("source")
        if not isinstance(source, str) or "://" in source:
            raise UsageError("It is not a folder here. Fetch it, and add it to plugin_roots.")
        if bare_names_in and "/" not in source and source != ".":
            source = f"{bare_names_in}/{source}"
        folder = _locate(source, self._root, self._root)
        self.listed_roots.add(folder)
        plugin = self.plugin_at(folder, entry, self._root)
        if entry.get("defaultEnabled", plugin.manifest.get("defaultEnabled")) is False:
            raise UsageError("It is off by default. Add its own folder to plugin_roots.")
        return plugin

    def _read(self, path: Path) -> dict[str, Any]:
        if not os.path.isfile(path):  # noqa: PTH113 (no error on a folder that cannot be entered)
            return {}
        try:
            if not self._may_read(path):
                raise UsageError(f"{path} is denied, or leads outside the readable folders.")
            return read_json_object(path)
        except UsageError as error:
            self._warn(str(error))
            return {}


def _locate(declared: object, folder: Path, boundary: Path) -> Path:
    """A path within `folder`. A link may lead anywhere within `boundary`."""
    if not isinstance(declared, str) or not declared.isprintable():
        raise UsageError('A path is text, such as "./extras".')
    path = Path(os.path.normpath(folder / declared))
    is_inside = path.is_relative_to(folder)
    if is_inside and not os.path.exists(path):  # noqa: PTH110 (no error on a long name)
        raise UsageError(f"{declared} is not in {folder}.")
    if not (is_inside and path.resolve().is_relative_to(boundary.resolve())):
        raise UsageError(f"{declared} leads out of {folder}.")
    return path


def _as_list(value: object) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list) else [value]


def _as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
