"""Putting an agent together with its config, secrets and file scope."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from agentkit.errors import PluginError, UsageError, blaming
from agentkit.project.config import trust
from agentkit.project.config.fields import load_config, steering_fields
from agentkit.project.config.language import choose_language, reply_instruction
from agentkit.project.config.layers import (
    Layer,
    file_layers,
    make_layer,
    read_config_text,
    variable_layer,
)
from agentkit.project.config.merge import merge
from agentkit.project.files.scope import INSTRUCTION_FILES, build_scope
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef, Catalog, Entry
from agentkit.project.plugins.extensions import Extensions, load_extensions, project_skills
from agentkit.project.plugins.servers import gather_servers, shared_servers
from agentkit.project.secrets.provider import Credentials, find_credentials
from agentkit.project.secrets.vault import Vault
from agentkit.spec.agent import AgentSpec, Subagent, config_type, source_of
from agentkit.spec.extension import SlashCommand
from agentkit.spec.files import FileScope
from agentkit.spec.member import RunInfo
from agentkit.spec.prompts import render_prompt
from agentkit.spec.settings import McpServer, Mode, Options, Settings


@dataclass(frozen=True)
class Project:
    """What can be known before an agent is chosen."""

    workspace: Workspace
    layers: Sequence[Layer]
    catalog: Catalog

    @classmethod
    def load(cls, workspace: Workspace, given: Sequence[Layer] = ()) -> Self:
        layers = file_layers(workspace)
        general = [x for x in (*layers, variable_layer(workspace.env), *given) if not x.agent]
        waiting = trust.untrusted(trust.risky_settings(general, workspace), workspace)
        patterns = merge(general, workspace.root).agent_files
        if "agent_files" in waiting:
            patterns = tuple(
                p for p in patterns if workspace.resolve(p).is_relative_to(workspace.root)
            )
        return cls(workspace, layers, Catalog(workspace, patterns))

    def risky_settings(self) -> dict[str, Any]:
        """All that any agent here would need trust for."""
        found = shared_servers(self.workspace) | project_skills(self.workspace)
        for entry in self.catalog.entries:
            found |= steering_fields(config_type(entry.spec), self.layers_for(entry, []))
        return trust.risky_settings(self.layers, self.workspace) | found

    def layers_for(self, entry: Entry, given: Sequence[Layer]) -> list[Layer]:
        own = [layer for layer in self.layers if layer.agent in (None, entry.spec.name)]
        fields = config_type(entry.spec).model_fields
        return [*own, variable_layer(self.workspace.env, fields), *given]


@dataclass(frozen=True)
class Setup:
    """An agent that is ready to run."""

    workspace: Workspace
    entry: Entry
    agent: AgentSpec[Any]
    extensions: Extensions
    prompt: str
    subagents: Sequence[Subagent]
    """Each with its prompt as text."""
    commands: Mapping[str, SlashCommand]
    servers: Mapping[str, McpServer] = field(repr=False)
    credentials: Credentials
    vault: Vault
    warnings: list[str]
    usual_mode: Mode
    """The mode that there would be without flags."""

    @property
    def settings(self) -> Settings:
        return self.agent.settings

    @property
    def files(self) -> FileScope:
        return self.agent.files


def set_up(project: Project, ref: AgentRef, run: RunInfo, given: Sequence[Layer] = ()) -> Setup:
    """`given` holds the layers above the variables: a run's saved options, then flags."""
    workspace, entry = project.workspace, project.catalog.find(ref)
    spec, layers = entry.spec, project.layers_for(entry, given)
    trust.require_trust(layers, workspace, steering_fields(config_type(spec), layers))
    vault = Vault(workspace)
    config = load_config(config_type(spec), spec.name, layers, vault)
    warnings: list[str] = []
    with blaming(f"The agent '{spec.name}' ({entry.source})", vault.scrub):
        agent = spec()
        # A default may be a property that reads the settings, so it gets those known so far.
        agent.config, agent.run, agent.settings = config, run, merge(layers, workspace.root)
        defaults = _defaults(agent, entry)
        trust.require_trust([defaults], workspace)
        language = choose_language([defaults, *layers], workspace.env)
        warnings += language.warnings
        settings = merge([defaults, *layers], workspace.root)
        agent.settings = settings = settings.model_copy(update={"language": language.code})
        for name, source in settings.secrets.items():
            vault.fetch(name, source)
        credentials = find_credentials(settings, vault)
        if (credentials.description or "").rstrip("/").endswith("/v1"):
            warnings.append("The provider's address ends in /v1, which is added to it. Drop that.")
        extensions = load_extensions(agent, project.catalog.plugins, workspace, warnings)
        _give_scopes(agent, extensions, workspace, [*vault.files, *_secret_files(project)])
        declared = {**agent.mcp_servers(), **settings.mcp_servers}
        servers = gather_servers(declared, vault, warnings.append)
        ending = reply_instruction(language) if agent.reply_in_language else ""
        on = extensions.on.values()
        helpers = [
            *(s for e in on for s in e.subagents()),
            *(_rendered(s, agent) for s in agent.subagents),
        ]
        return Setup(
            workspace=workspace,
            entry=entry,
            agent=agent,
            extensions=extensions,
            prompt="\n\n".join(filter(None, [_prompt(agent), *(e.prompt() for e in on)])) + ending,
            subagents=list(
                {s.name: replace(s, prompt=f"{s.prompt}{ending}") for s in helpers}.values()
            ),
            commands={command.name: command for e in on for command in e.commands()},
            servers=servers,
            credentials=credentials,
            vault=vault,
            warnings=warnings,
            usual_mode=merge([defaults, *project.layers_for(entry, [])], workspace.root).mode,
        )


def _give_scopes(
    agent: AgentSpec[Any], extensions: Extensions, workspace: Workspace, secret_files: list[Path]
) -> None:
    folders = [extension.folders() for extension in extensions.on.values()]
    agent.files = build_scope(agent, workspace, secret_files, folders, for_extension=False)
    if folders:
        wider = build_scope(agent, workspace, secret_files, folders, for_extension=True)
        for extension in extensions.on.values():
            extension.files = wider


def _defaults(agent: AgentSpec[Any], entry: Entry) -> Layer:
    # `mcp_servers` is a method on an agent, not a default.
    keys = (k for k in Options.model_fields if k != "mcp_servers" and hasattr(type(agent), k))
    table = {key: getattr(agent, key) for key in keys}
    try:
        return make_layer("defaults", f"The agent '{agent.name}' ({entry.source})", table)
    except UsageError as error:
        raise PluginError(str(error)) from None


def _secret_files(project: Project) -> list[Path]:
    """Every file that the config names as a secret, those of other agents included."""
    named: list[Any] = []
    for layer in project.layers:
        sources = [*layer.options.secrets.values(), layer.options.provider.api_key]
        named += [source.file for source in sources if source]
        named += [value.get("file") for value in layer.config.values() if isinstance(value, dict)]
    return [project.workspace.named(path) for path in named if isinstance(path, str | Path)]


def _rendered(subagent: Subagent, agent: AgentSpec[Any]) -> Subagent:
    prompt = render_prompt(subagent.prompt, agent.config, source_of(type(agent)))
    return replace(subagent, prompt=prompt)


def _prompt(agent: AgentSpec[Any]) -> str:
    prompt = agent.system_prompt()
    if not (isinstance(prompt, str) and prompt.strip()):
        raise PluginError(f"The agent '{agent.name}' needs a `prompt`, or a `system_prompt()`.")
    for name in INSTRUCTION_FILES if agent.project_instructions else ():
        path = agent.settings.project / name
        if path.is_file() and agent.files.can_read(path):
            return f"{prompt}\n\n# The project's own instructions\n\n{read_config_text(path)}"
    return prompt
