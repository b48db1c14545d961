"""Which extensions a session has. One that is off is never imported."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from agentkit.errors import PluginError, UsageError, blaming, nearest
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.installed import Plugins
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import Extension

_SKILL_DIRS = (".agents/skills", ".claude/skills")
_TURNED_ON_BY = {"knowledge_dir": "knowledge", "sources_dir": "sources", "plugin_roots": "skills"}


@dataclass
class Extensions:
    on: dict[str, Extension] = field(default_factory=dict)
    off: dict[str, str] = field(default_factory=dict)
    """Those that were asked for and cannot work, each with the reason."""


def project_skills(workspace: Workspace) -> dict[str, list[str]]:
    """The skills that other tools keep in the project, keyed as trust records them."""
    found = {
        d: sorted(p.parent.name for p in workspace.root.glob(f"{d}/*/SKILL.md"))
        for d in _SKILL_DIRS
    }
    return {folder: names for folder, names in found.items() if names}


def load_extensions(
    agent: AgentSpec[Any], plugins: Plugins, workspace: Workspace, warnings: list[str]
) -> Extensions:
    loaded, wanted = Extensions(), list(_wanted(agent))
    offered = plugins.extensions() if wanted else {}
    skills = project_skills(workspace) if wanted else {}
    waiting = trust.untrusted(skills, workspace)

    def load(name: str, needed_by: tuple[str, ...]) -> None:
        if name in loaded.on or name in loaded.off or name in needed_by:
            return
        kind = _resolve(name, offered)
        needs = [*kind.requires, *(["skills"] if kind.plugin_root else [])]
        for other in needs:
            load(other, (*needed_by, name))
        with blaming(f"The extension '{name}'"):
            extension = kind()
            extension.agent, extension.settings, extension.run = agent, agent.settings, agent.run
            extension.extensions, extension.data_dir = loaded.on, workspace.user_data_dir / name
            extension.trusted_skill_dirs = [workspace.root / d for d in skills if d not in waiting]
            lacking = (f"it needs {other}, which is off" for other in needs if other in loaded.off)
            if why := next(lacking, None) or extension.unavailable():
                loaded.off[name] = why
                warnings.append(f"The extension '{name}' is off: {why}")
            else:
                loaded.on[name] = extension

    for name in wanted:
        load(name, ())
    if waiting and "skills" in loaded.on:
        warnings.append(f"Not loaded until you run `agentkit trust`: {', '.join(waiting)}")
    return loaded


def _wanted(agent: AgentSpec[Any]) -> Iterator[str]:
    yield from agent.settings.extensions
    yield from (name for key, name in _TURNED_ON_BY.items() if getattr(agent.settings, key))
    if agent.skills:
        yield "skills"


def _resolve(name: str, offered: dict[str, list[tuple[str, Any]]]) -> type[Extension]:
    if name not in offered:
        raise UsageError(f"extensions: none is named '{name}'. {nearest(name, offered)}")
    if len(offered[name]) > 1:
        packages = " and by ".join(package for package, _target in offered[name])
        raise UsageError(f"The extension '{name}' is offered by {packages}. Remove one.")
    package, target = offered[name][0]
    with blaming(f"Loading the extension '{name}' ({package})"):
        kind = pkgutil.resolve_name(target) if isinstance(target, str) else target
    if not (isinstance(kind, type) and issubclass(kind, Extension)):
        raise PluginError(f"The extension '{name}' ({package}) must subclass Extension.")
    return kind
