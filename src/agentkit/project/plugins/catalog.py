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
    spec: type[AgentSpec[Any]]
    source: str
    """Its package, or its file."""
    path: Path | None = None
    """Set for a markdown agent that was named by its path."""


class Catalog:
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
        about = {entry.spec.name: description_of(entry.spec) for entry in self.entries}
        width = max(map(len, about), default=0)
        return {name: f"{name:{width}}  {about[name]}".rstrip() for name in self.names}

    def find(self, ref: AgentRef) -> Entry:
        if isinstance(ref, type):
            if not (issubclass(ref, AgentSpec) and ref.name):
                raise PluginError(f"{ref.__name__} must subclass AgentSpec and have a `name`.")
            return Entry(ref, ref.__module__)
        if isinstance(ref, Path) or ref.lower().endswith(".md") or "/" in ref:
            path = expanded(ref).absolute()
            return Entry(_load_markdown(path), str(path), path)
        found = [entry for entry in self.entries if entry.spec.name == ref]
        if len(found) > 1:
            sources = " and by ".join(sorted(entry.source for entry in found))
            raise UsageError(f"The agent '{ref}' is offered by {sources}. Remove or rename one.")
        if found:
            return found[0]
        if broken := next((fault for fault in self.faults if fault.name == ref), None):
            raise PluginError(str(broken))
        unknown = f"No agent is named '{ref}'. {nearest(ref, self.names)} See `agentkit list`."
        raise UsageError("\n".join([unknown, *map(str, self.faults)]))


def markdown_files(workspace: Workspace, patterns: Iterable[str]) -> list[Path]:
    found = (
        workspace.named(name)
        for pattern in patterns
        for name in glob.glob(  # noqa: PTH207 (Path.glob takes no absolute pattern)
            str(workspace.named(pattern)) if pattern.startswith("~") else pattern,
            root_dir=workspace.root,
            recursive=True,
        )
    )
    return sorted({path for path in found if path.is_file()})


def _load_markdown(path: Path) -> type[AgentSpec[Any]]:
    from agentkit.spec.markdown import load_markdown_agent  # Most runs need no YAML parser.

    return load_markdown_agent(path)
