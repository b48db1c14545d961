"""Putting an agent together with its config, secrets and file scope."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
    add_limits,
    adopt_secrets,
    delegate_names,
    what_delegate_lacks,
    with_their_servers,
)
from agentkit.project.destinations import NotifyPlan, plan_notifications
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef, Entry
from agentkit.project.plugins.extensions import Extensions, load_extensions
from agentkit.project.plugins.project_skills import project_skills
from agentkit.project.plugins.servers import gather_servers
from agentkit.project.project import Project
from agentkit.project.prompting import all_subagents, slash_commands, system_prompt
from agentkit.project.scopes import (
    configured_secret_files,
    open_folders,
    secrets_in_paths,
    set_file_scopes,
)
from agentkit.project.secrets.network import with_network_settings
from agentkit.project.secrets.provider import MODEL_ALIASES, Credentials, find_credentials
from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.secrets.vault import Vault
from agentkit.spec.agent import (
    AgentSpec,
    Subagent,
    config_type,
)
from agentkit.spec.callbacks import callback, misfits
from agentkit.spec.extension import SlashCommand
from agentkit.spec.files import FileScope
from agentkit.spec.member import RunInfo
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
    def every_agent(self) -> list[AgentSpec[Any]]:
        """The agent, and then its delegates."""
        return [self.agent, *(delegate.agent for delegate in self.delegates.values())]

    @property
    def asks_after_untrusted(self) -> bool:
        """Whether the agent, or any of its delegates, has `after_untrusted = "ask"`."""
        return any(agent.settings.after_untrusted == "ask" for agent in self.every_agent)

    def scrubber(self) -> Scrubber:
        """For all that goes to the model, to disk or to a person."""
        return Scrubber(self.vault.values, open_folders(self.agent))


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

        wishes = [layer.options.language for layer in [defaults, *layers]]
        language = choose_language(wishes, workspace.env)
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
        names = delegate_names(agent)
        if not is_delegate:
            for name in names:
                delegates.append(_set_up_delegate(project, name, agent, given, vault, warnings))
        secret_files = [*vault.files, *configured_secret_files(project)]
        set_file_scopes(agent, extensions, delegates, workspace, secret_files)
        warnings += secrets_in_paths(agent, vault)
        warnings += _left_out(agent, extensions, delegates)
        declared = {**agent.mcp_servers(), **settings.mcp_servers}
        servers = gather_servers(declared, settings, vault, warnings.append)
        servers = with_network_settings(servers, vault)

        prompt_ending = reply_instruction(language) if agent.reply_in_language else ""
        prompt = system_prompt(agent, extensions, workspace, warnings) + prompt_ending
        return Setup(
            workspace=workspace,
            entry=entry,
            agent=agent,
            extensions=extensions,
            prompt=prompt,
            subagents=all_subagents(agent, extensions, delegates, prompt_ending),
            delegates={delegate.name: delegate for delegate in delegates},
            commands=slash_commands(extensions),
            servers=with_their_servers(servers, delegates),
            own_servers=list(servers),
            credentials=credentials,
            vault=vault,
            warnings=list(dict.fromkeys(warnings)),
            usual_mode=merge([defaults, *project.layers_for(entry, [])], workspace.root).mode,
            daily_limits=daily_limits([defaults, *layers]),
            notify=notify,
        )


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
        yield from what_delegate_lacks(agent, delegate)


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
