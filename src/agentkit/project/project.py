"""A project before any agent is chosen: its config files, its agents, and what needs trust."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from agentkit.errors import UsageError
from agentkit.project.config import trust
from agentkit.project.config.fields import steering_fields
from agentkit.project.config.layers import Layer, file_layers, make_layer, variable_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import Catalog, Entry
from agentkit.project.plugins.mcp_json import shared_servers
from agentkit.project.plugins.project_skills import project_skills
from agentkit.project.plugins.servers import as_risky_settings
from agentkit.spec.agent import config_type


@dataclass(frozen=True)
class Project:
    """A project's config files and agents: what can be known before an agent is chosen."""

    workspace: Workspace
    layers: Sequence[Layer]
    catalog: Catalog

    @classmethod
    def load(cls, workspace: Workspace, given: Sequence[Layer] = ()) -> Self:
        """Read the config files and find the agents. Those outside the project need trust."""
        layers = file_layers(workspace)
        original = workspace.original
        all_layers = [*layers, variable_layer(workspace.env), *given]
        general = [layer for layer in all_layers if not layer.agent]
        waiting = trust.untrusted(trust.risky_settings(general, original), original)
        is_trusted = "agent_files" not in waiting
        patterns = []
        for pattern in merge(general, workspace.root).agent_files:
            if is_trusted or original.resolve(pattern).is_relative_to(original.root):
                patterns.append(pattern)
        return cls(workspace, layers, Catalog(original, patterns))

    def risky_settings(
        self, given: Sequence[Layer] = (), warn: Callable[[str], None] = lambda warning: None
    ) -> dict[str, Any]:
        """Every setting that some agent of this project would need trust for, with these flags.

        `warn` is told of the shared servers that cannot be read.
        """
        servers = shared_servers(self.workspace, self._plugin_roots(given), warn)
        found = as_risky_settings(servers) | project_skills(self.workspace)
        for entry in self.catalog.entries:
            found |= steering_fields(config_type(entry.spec), self.layers_for(entry, []))
        return trust.risky_settings(self.layers, self.workspace) | found

    def layers_for(self, entry: Entry, given: Sequence[Layer]) -> list[Layer]:
        """The layers that apply to one agent, weakest first."""
        from_files = [layer for layer in self.layers if layer.agent in (None, entry.spec.name)]
        fields = config_type(entry.spec).model_fields
        return [*from_files, variable_layer(self.workspace.env, fields), *given]

    def _plugin_roots(self, given: Sequence[Layer]) -> Iterator[Path]:
        """Those of every layer, and those that an agent's class lists."""
        for layer in [*self.layers, variable_layer(self.workspace.env), *given]:
            yield from layer.options.plugin_roots
        for entry in self.catalog.entries:
            table = {"plugin_roots": getattr(entry.spec, "plugin_roots", ())}
            with suppress(UsageError):  # A property has no value until its agent is set up.
                yield from make_layer("defaults", entry.source, table).options.plugin_roots
