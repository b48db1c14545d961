"""Which extensions a session has. One that is off is never imported."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

from agentkit.errors import PluginError, UsageError, blaming, nearest
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.installed import Plugins
from agentkit.project.plugins.project_skills import project_skills
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import Extension

_Offered: TypeAlias = dict[str, list[tuple[str, Any]]]
"""For each extension's name, the packages that offer it, each with a class or its import path."""

_TURNED_ON_BY = {"knowledge_dir": "knowledge", "sources_dir": "sources", "plugin_roots": "skills"}


@dataclass
class Extensions:
    """The extensions of a session, by name."""

    on: dict[str, Extension] = field(default_factory=dict)
    off: dict[str, str] = field(default_factory=dict)
    """Those that were asked for and cannot work, each with the reason."""


def load_extensions(
    agent: AgentSpec[Any], plugins: Plugins, workspace: Workspace, warnings: list[str]
) -> Extensions:
    """Load the extensions that the agent and its settings ask for, and those that they require."""
    wanted = list(_wanted(agent))
    if not wanted:
        return Extensions()
    offered = plugins.extensions()
    skills = project_skills(workspace)
    waiting = trust.untrusted(skills, workspace.original)
    trusted_skill_dirs = []
    for folder in skills:
        if folder not in waiting:
            trusted_skill_dirs.append(workspace.config_root / folder)

    loader = _Loader(agent, workspace, offered, trusted_skill_dirs)
    for name in wanted:
        loader.load(name)
    loaded = loader.loaded

    for name, reason in loaded.off.items():
        warnings.append(f"The extension '{name}' is off: {reason}")
    plugin_roots = set(map(workspace.resolve, agent.settings.plugin_roots))
    resolve = workspace.original.resolve
    not_loaded = [name for name in waiting if resolve(name).parent not in plugin_roots]
    if not_loaded and "skills" in loaded.on:
        warnings.append(f"Not loaded until you run `agentkit trust`: {', '.join(not_loaded)}")
    return loaded


@dataclass
class _Loader:
    """Creates an agent's extensions, each one after those that it requires."""

    agent: AgentSpec[Any]
    workspace: Workspace
    offered: _Offered
    trusted_skill_dirs: list[Path]
    loaded: Extensions = field(default_factory=Extensions)

    def load(self, name: str, needed_by: tuple[str, ...] = ()) -> None:
        """Add an extension to `loaded`, as on or off. `needed_by` breaks cycles of requirements."""
        if name in self.loaded.on or name in self.loaded.off or name in needed_by:
            return
        extension_class = _import_class(name, self.offered)
        required = list(extension_class.requires)
        if extension_class.plugin_root:
            required.append("skills")
        for other in required:
            self.load(other, (*needed_by, name))
        with blaming(f"The extension '{name}'"):
            extension = self._create(name, extension_class)
            if reason := self._why_off(extension, required):
                self.loaded.off[name] = reason
            else:
                self.loaded.on[name] = extension

    def _create(self, name: str, extension_class: type[Extension]) -> Extension:
        extension = extension_class()
        extension.agent = self.agent
        extension.settings = self.agent.settings
        extension.run = self.agent.run
        extension.extensions = self.loaded.on
        extension.data_dir = self.workspace.extensions_data_dir / name
        extension.trusted_skill_dirs = list(self.trusted_skill_dirs)
        return extension

    def _why_off(self, extension: Extension, required: list[str]) -> str | None:
        for other in required:
            if other in self.loaded.off:
                return f"it needs {other}, which is off"
        return extension.unavailable()


def _wanted(agent: AgentSpec[Any]) -> Iterator[str]:
    """The extensions that the settings list, then those that a setting or the agent implies."""
    yield from agent.settings.extensions
    for setting, name in _TURNED_ON_BY.items():
        if getattr(agent.settings, setting):
            yield name
    if agent.skills:
        yield "skills"


def _import_class(name: str, offered: _Offered) -> type[Extension]:
    """The class of the named extension, which exactly one package must offer."""
    if name not in offered:
        from agentkit.installation.hints import missing_plugin

        unknown = f"extensions: none is named '{name}'. {nearest(name, offered)}"
        raise UsageError(missing_plugin("extension", name) or unknown)
    if len(offered[name]) > 1:
        packages = " and by ".join(package for package, _target in offered[name])
        raise UsageError(f"The extension '{name}' is offered by {packages}. Remove one.")
    package, target = offered[name][0]
    if isinstance(target, str):
        with blaming(f"Loading the extension '{name}' ({package})"):
            target = pkgutil.resolve_name(target)
    if not (isinstance(target, type) and issubclass(target, Extension)):
        raise PluginError(f"The extension '{name}' ({package}) must subclass Extension.")
    return target
