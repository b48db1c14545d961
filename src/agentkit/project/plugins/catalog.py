"""The agents on offer: installed ones, and the project's markdown files."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from agentkit.errors import PluginError, UsageError, nearest
from agentkit.project.files.workspace import Workspace, expanded
from agentkit.project.plugins.installed import Fault, Plugins
from agentkit.spec.agent import AgentSpec, description_of

AgentRef: TypeAlias = str | Path | type[AgentSpec[Any]]
"""An installed name, the path of a markdown agent, or a class."""


@dataclass(frozen=True)
class Entry:
    """An agent's class, and where it came from."""

    spec: type[AgentSpec[Any]]
    source: str
    """Its package, or its file."""
    path: Path | None = None
    """Set for a markdown agent that was named by its path."""


class Catalog:
    """The agents that a project can run. One that fails to load is listed in `faults`."""

    def __init__(self, workspace: Workspace, agent_files: Iterable[str] = ()) -> None:
        self.plugins = Plugins()
        installed = self.plugins.collect("agentkit_agents", AgentSpec)
        self.entries = [Entry(spec, package) for package, spec in installed]
        self.faults = self.plugins.faults
        for path in markdown_files(workspace, agent_files):
            try:
                self.entries.append(Entry(_load_markdown(path), str(path)))
            except UsageError as error:
                self.faults.append(Fault(str(path), str(error), path.stem))

    @property
    def names(self) -> list[str]:
        return sorted({entry.spec.name for entry in self.entries})

    def choices(self) -> dict[str, str]:
        """Each name, with a line that describes its agent."""
        descriptions = {entry.spec.name: description_of(entry.spec) for entry in self.entries}
        width = max(map(len, descriptions), default=0)
        lines = {}
        for name in self.names:
            lines[name] = f"{name:{width}}  {descriptions[name]}".rstrip()
        return lines

    def find(self, ref: AgentRef) -> Entry:
        """The agent that a class, a markdown file's path or a name refers to."""
        if isinstance(ref, type):
            if not (issubclass(ref, AgentSpec) and ref.name):
                raise PluginError(f"{ref.__name__} must subclass AgentSpec and have a `name`.")
            return Entry(ref, ref.__module__)
        if isinstance(ref, Path) or ref.lower().endswith(".md") or "/" in ref:
            path = expanded(ref).absolute()
            return Entry(_load_markdown(path), str(path), path)
        return self._find_by_name(ref)

    def _find_by_name(self, name: str) -> Entry:
        found = [entry for entry in self.entries if entry.spec.name == name]
        if len(found) > 1:
            sources = " and by ".join(sorted(entry.source for entry in found))
            raise UsageError(f"The agent '{name}' is offered by {sources}. Remove or rename one.")
        if found:
            return found[0]
        for fault in self.faults:
            if fault.name == name:
                raise PluginError(str(fault))
        raise UsageError("\n".join([self.why_missing(name), *map(str, self.faults)]))

    def why_missing(self, name: str) -> str:
        """The message for an agent that is not on offer, with any command that installs it."""
        from agentkit.installation.hints import missing_plugin

        unknown = f"No agent is named '{name}'. {nearest(name, self.names)} See `agentkit list`."
        return missing_plugin("agent", name) or unknown


def markdown_files(workspace: Workspace, patterns: Iterable[str]) -> list[Path]:
    """The files that match the glob patterns, sorted. A relative one starts at the project."""
    found = set()
    for pattern in patterns:
        if pattern.startswith("~"):
            pattern = str(workspace.named(pattern))
        # Path.glob takes no absolute pattern.
        for name in glob.glob(pattern, root_dir=workspace.root, recursive=True):  # noqa: PTH207
            path = workspace.named(name)
            if path.is_file():
                found.add(path)
    return sorted(found)


def _load_markdown(path: Path) -> type[AgentSpec[Any]]:
    from agentkit.spec.markdown import load_markdown_agent  # Most runs need no YAML parser.

    return load_markdown_agent(path)
