"""Putting an agent together with its config, secrets and file scope."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentkit.errors import PluginError, UsageError, blaming
from agentkit.project.config import trust
from agentkit.project.config.daily_limits import DailyLimits, daily_limits
from agentkit.project.config.fields import load_config, steering_fields
from agentkit.project.config.language import choose_language, reply_instruction
from agentkit.project.config.layers import (
    Layer,
    make_layer,
)
from agentkit.project.config.merge import merge
from agentkit.project.config.trials import settings_for_trial
from agentkit.project.delegates import (
    Delegate,
    add_denied_paths,
    add_limits,
    adopt_secrets,
    share_file_scope,
    shortfalls,
    with_their_servers,
)
from agentkit.project.destinations import NotifyPlan, plan_notifications
from agentkit.project.files.scope import build_scope
from agentkit.project.files.workspace import Workspace
from agentkit.project.instructions import project_instructions, with_imports_read_only
from agentkit.project.plugins.catalog import AgentRef, Entry
from agentkit.project.plugins.extensions import Extensions, load_extensions
from agentkit.project.plugins.project_skills import project_skills
from agentkit.project.plugins.servers import gather_servers
from agentkit.project.project import Project
from agentkit.project.secrets.network import with_network_settings
from agentkit.project.secrets.provider import MODEL_ALIASES, Credentials, find_credentials
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.secrets.vault import Vault
from agentkit.spec.agent import (
    AgentSpec,
    Subagent,
    config_type,
    declared_subagents,
    description_of,
    source_of,
)
from agentkit.spec.callbacks import callback, misfits
from agentkit.spec.extension import SlashCommand
from agentkit.spec.files import FileScope
from agentkit.spec.member import RunInfo
from agentkit.spec.prompts import render_prompt
from agentkit.spec.settings import McpServer, Mode, Options, Settings

# On an agent, `mcp_servers` is a method, and `notify` or `tokens` may well be a tool.
_NOT_DEFAULTS = ("mcp_servers", "notify", "tokens")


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
    delegates: Mapping[str, Delegate]
    """Those of the subagents that are installed agents."""
    commands: Mapping[str, SlashCommand]
    servers: Mapping[str, McpServer] = field(repr=False)
    """The agent's and its delegates'."""
    own_servers: Sequence[str]
    """The names of those that the agent itself has."""
    credentials: Credentials
    vault: Vault
    warnings: list[str]
    usual_mode: Mode
    """The mode that there would be without flags."""
    daily_limits: DailyLimits
    notify: NotifyPlan
    stand_ins: dict[str, object] = field(default_factory=dict)
    """What a rehearsal puts in the place of tools, by their names."""

    @property
    def settings(self) -> Settings:
        return self.agent.settings

    @property
    def files(self) -> FileScope:
        return self.agent.files

    @property
    def asks_after_untrusted(self) -> bool:
        """Whether the agent, or any of its delegates, has `after_untrusted = "ask"`."""
        agents = [self.agent, *(delegate.agent for delegate in self.delegates.values())]
        return any(agent.settings.after_untrusted == "ask" for agent in agents)

    def scrubber(self) -> Scrubber:
        """For all that goes to the model, to disk or to a person."""
        return Scrubber(self.vault.values, _open_folders(self.agent))


def set_up(
    project: Project,
    ref: AgentRef,
    run: RunInfo,
    given: Sequence[Layer] = (),
    *,
    is_delegate: bool = False,
) -> Setup:
    """Make an agent ready to run.

    `given` holds the layers above the variables: a run's saved options, then flags.
    """
    workspace = project.workspace
    entry = project.catalog.find(ref)
    spec = entry.spec
    layers = project.layers_for(entry, given)
    trust.require_trust(layers, workspace.original, steering_fields(config_type(spec), layers))
    vault = Vault(workspace.original)
    config = load_config(config_type(spec), spec.name, layers, vault, is_delegate=is_delegate)

    with blaming(f"The agent '{spec.name}' ({entry.source})", vault.scrub):
        agent = spec()
        agent.config = config
        agent.run = run
        # A default may be a property that reads the settings, so it gets those known so far.
        agent.settings = merge(layers, workspace.root)
        defaults = _defaults_layer(agent, entry)
        trust.require_trust([defaults], workspace.original)

        language = choose_language([defaults, *layers], workspace.env)
        warnings = list(language.warnings)
        settings = merge([defaults, *layers], workspace.root)
        settings = settings.model_copy(update={"language": language.code})
        if workspace.trial:
            settings = settings_for_trial(settings, workspace.original, project_skills(workspace))
        agent.settings = settings

        credentials = _fetch_secrets(settings, vault, warnings)
        notify = plan_notifications(settings.notify, language.code, vault)
        warnings += _unusable_destinations(notify)
        extensions = load_extensions(agent, project.catalog.plugins, workspace, warnings)
        delegates = []
        names = _delegate_names(agent)
        if not is_delegate:
            for name in names:
                delegates.append(_set_up_delegate(project, name, agent, given, vault, warnings))
        secret_files = [*vault.files, *_secret_files(project)]
        _set_file_scopes(agent, extensions, delegates, workspace, secret_files)
        warnings += _secrets_in_paths(agent, vault)
        warnings += _left_out(agent, extensions, delegates)
        declared = {**agent.mcp_servers(), **settings.mcp_servers}
        servers = gather_servers(declared, settings, vault, warnings.append)
        servers = with_network_settings(servers, vault)

        prompt_ending = reply_instruction(language) if agent.reply_in_language else ""
        prompt = _system_prompt(agent, extensions, workspace, warnings) + prompt_ending
        return Setup(
            workspace=workspace,
            entry=entry,
            agent=agent,
            extensions=extensions,
            prompt=prompt,
            subagents=_subagents(agent, extensions, delegates, prompt_ending),
            delegates={delegate.name: delegate for delegate in delegates},
            commands=_commands(extensions),
            servers=with_their_servers(servers, delegates),
            own_servers=list(servers),
            credentials=credentials,
            vault=vault,
            warnings=list(dict.fromkeys(warnings)),
            usual_mode=merge([defaults, *project.layers_for(entry, [])], workspace.root).mode,
            daily_limits=daily_limits([defaults, *layers]),
            notify=notify,
        )


def _delegate_names(agent: AgentSpec[Any]) -> list[str]:
    """The installed agents that an agent names among its subagents."""
    if isinstance(agent.subagents, str | Subagent):
        raise PluginError(f"The agent '{agent.name}' needs a list or a tuple as its `subagents`.")
    for entry in agent.subagents:
        if not isinstance(entry, str | Subagent):
            raise PluginError(
                f"The agent '{agent.name}' has {entry!r} among its subagents. Give a Subagent, "
                "or the name of an installed agent."
            )
    names = [name for name in agent.subagents if isinstance(name, str)]
    taken = [agent.name, *(subagent.name for subagent in declared_subagents(agent))]
    for name in names:
        if name in taken:
            raise PluginError(
                f"The agent '{agent.name}' names '{name}' among its subagents, which is its own "
                "name or another subagent's. Remove one."
            )
        taken.append(name)
    return names


def _set_up_delegate(
    project: Project,
    name: str,
    agent: AgentSpec[Any],
    given: Sequence[Layer],
    vault: Vault,
    warnings: list[str],
) -> Delegate:
    """Set an installed agent up for `agent`, and add its secrets and warnings to that one's."""
    denied = make_layer("defaults", agent.name, {"denied_paths": agent.settings.denied_paths})
    flags = [replace(layer, config={}) for layer in given]  # Their fields are for `agent`.
    own = set_up(project, name, agent.run, [*flags, denied], is_delegate=True)
    adopt_secrets(vault, own.agent.name, own.vault)
    warnings += own.warnings
    general = [layer for layer in project.layers_for(own.entry, given) if not layer.agent]
    has_own_model = own.settings.model != merge(general, project.workspace.root).model
    can_use_it = own.settings.provider == agent.settings.provider
    model = own.settings.model if has_own_model and can_use_it else None
    delegate = Delegate(own.agent, own.extensions, own.prompt, model, own.servers)
    add_limits(agent, delegate)
    return delegate


def _left_out(
    agent: AgentSpec[Any], extensions: Extensions, delegates: Sequence[Delegate]
) -> Iterator[str]:
    """Methods that are not called, files that are not loaded, and what delegates must lack."""
    yield from misfits(agent)
    for extension in extensions.on.values():
        yield from misfits(extension)
        if left_out := callback(extension, "left_out"):
            yield from left_out()
    for delegate in delegates:
        yield from shortfalls(agent, delegate)


def _fetch_secrets(settings: Settings, vault: Vault, warnings: list[str]) -> Credentials:
    """Add `[secrets]` and the provider's credentials to the vault, and return the credentials."""
    for name, source in settings.secrets.items():
        vault.fetch(name, source)
    _note_server_tokens(settings, vault)
    credentials = find_credentials(settings, vault)
    address = credentials.description or ""
    if settings.provider.kind != "openai" and address.rstrip("/").endswith("/v1"):
        warnings.append(
            "The provider's address ends in /v1, which is added to it. Drop that, or for a "
            'Chat Completions server set provider.kind = "openai".'
        )
    if settings.provider.kind == "openai" and settings.model in MODEL_ALIASES:
        warnings.append(f"The model is still '{settings.model}'. Set `model` to the server's own.")
    context = settings.provider.context_tokens
    if context and (settings.provider.max_output_tokens or 0) >= context:
        warnings.append("provider.max_output_tokens leaves no room in context_tokens. Lower it.")
    return credentials


def _note_server_tokens(settings: Settings, vault: Vault) -> None:
    """Have the server's tokens scrubbed: with one, whoever started a run could approve it."""
    vault.note_credential("AGENTKIT_TOKEN", vault.workspace.env.get("AGENTKIT_TOKEN", ""))
    for name, token in settings.tokens.items():
        with suppress(UsageError):  # Only the server needs them, so a run may well lack some.
            vault.note_credential(f"tokens.{name}", vault.read(name, token.secret))


def _unusable_destinations(notify: NotifyPlan) -> Iterator[str]:
    for destination in notify.destinations:
        if destination.problem:
            yield f"No notification can go to {destination.name}. {destination.problem}"


def _open_folders(agent: AgentSpec[Any]) -> list[Path]:
    return [agent.settings.project, *agent.files.readable, *agent.files.writable]


def _secrets_in_paths(agent: AgentSpec[Any], vault: Vault) -> Iterator[str]:
    for name, value in vault.values.items():
        if any(value in str(folder) for folder in _open_folders(agent)):
            yield (
                f"The secret '{name}' is part of a folder's path, and is not masked there. "
                "A word is a weak secret: choose another."
            )


def _set_file_scopes(
    agent: AgentSpec[Any],
    extensions: Extensions,
    delegates: Sequence[Delegate],
    workspace: Workspace,
    secret_files: list[Path],
) -> None:
    """Give the agents their file scopes, and the extensions one that adds their private folders."""
    every_extension = list(extensions.on.values())
    for delegate in delegates:
        every_extension += delegate.extensions.on.values()
    folders = [extension.folders() for extension in every_extension]
    add_denied_paths(agent, delegates)
    agent.files = build_scope(agent, workspace, secret_files, folders, for_extension=False)
    is_instructed = any(delegate.agent.project_instructions for delegate in delegates)
    if agent.project_instructions or is_instructed:
        agent.files = with_imports_read_only(agent.files, workspace)
    share_file_scope(agent, delegates)
    if folders:
        wider = build_scope(agent, workspace, secret_files, folders, for_extension=True)
        for extension in every_extension:
            its_agents = extension.agent.files
            extension.files = replace(
                wider, writable=its_agents.writable, read_only=its_agents.read_only
            )


def _defaults_layer(agent: AgentSpec[Any], entry: Entry) -> Layer:
    """The weakest layer: the agent's attributes that are named after host settings."""
    table = {}
    for key in Options.model_fields:
        if key not in _NOT_DEFAULTS and hasattr(type(agent), key):
            table[key] = getattr(agent, key)
    try:
        return make_layer("defaults", f"The agent '{agent.name}' ({entry.source})", table)
    except UsageError as error:
        raise PluginError(str(error)) from None


def _secret_files(project: Project) -> list[Path]:
    """Every file that the config names as a secret, those of other agents included."""
    paths = []
    for layer in project.layers:
        options = layer.options
        sources = [*options.secrets.values(), *options.notify.urls, options.provider.api_key]
        sources += [token.secret for token in options.tokens.values()]
        for source in sources:
            if source and source.file is not None:
                paths.append(project.workspace.original.named(source.file))
        for value in layer.config.values():
            if isinstance(value, dict) and isinstance(value.get("file"), str | Path):
                paths.append(project.workspace.original.named(value["file"]))
    return paths


def _subagents(
    agent: AgentSpec[Any], extensions: Extensions, delegates: Sequence[Delegate], prompt_ending: str
) -> list[Subagent]:
    """Every subagent, with its prompt as text. The agent's replaces an extension's of its name."""
    by_name = {}
    for extension in extensions.on.values():
        for subagent in extension.subagents():
            by_name[subagent.name] = replace(subagent, prompt=f"{subagent.prompt}{prompt_ending}")
    for subagent in declared_subagents(agent):
        prompt = render_prompt(subagent.prompt, agent.config, source_of(type(agent)))
        by_name[subagent.name] = replace(subagent, prompt=f"{prompt}{prompt_ending}")
    for delegate in delegates:
        by_name[delegate.name] = Subagent(
            delegate.name,
            description=description_of(type(delegate.agent)) or delegate.name,
            prompt=delegate.prompt,
            model=delegate.model,
            max_turns=delegate.agent.settings.max_turns or Subagent.max_turns,
        )
    return list(by_name.values())


def _commands(extensions: Extensions) -> dict[str, SlashCommand]:
    commands = {}
    for extension in extensions.on.values():
        for command in extension.commands():
            commands[command.name] = command
    return commands


def _system_prompt(
    agent: AgentSpec[Any], extensions: Extensions, workspace: Workspace, warnings: list[str]
) -> str:
    """The agent's prompt, then each extension's section."""
    sections = [_agent_prompt(agent, workspace, warnings)]
    for extension in extensions.on.values():
        if section := extension.prompt():
            sections.append(section)
    return "\n\n".join(sections)


def _agent_prompt(agent: AgentSpec[Any], workspace: Workspace, warnings: list[str]) -> str:
    """The agent's own prompt, followed by the project's instructions if it asks for them."""
    prompt = agent.system_prompt()
    if not (isinstance(prompt, str) and prompt.strip()):
        raise PluginError(f"The agent '{agent.name}' needs a `prompt`, or a `system_prompt()`.")
    if not agent.project_instructions:
        return prompt
    if instructions := project_instructions(agent.files, workspace, warnings.append):
        return f"{prompt}\n\n# The project's own instructions\n\n{instructions}"
    return prompt
