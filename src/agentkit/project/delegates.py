"""Installed agents that serve as subagents: what they bring to a run, and what it lends them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentkit.errors import PluginError, UsageError
from agentkit.project.config.merge import tightened
from agentkit.project.plugins.extensions import Extensions
from agentkit.project.secrets.vault import Vault
from agentkit.spec.agent import AgentSpec, Subagent, declared_subagents
from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet
from agentkit.spec.settings import McpServer


@dataclass(frozen=True)
class Delegate:
    """An installed agent that another names in its `subagents`, set up with its own config."""

    agent: AgentSpec[Any]
    extensions: Extensions
    prompt: str
    model: str | None
    """None if it uses the run's."""
    servers: Mapping[str, McpServer]

    @property
    def name(self) -> str:
        return self.agent.name


def adopt_secrets(vault: Vault, name: str, theirs: Vault) -> None:
    """Add a delegate's secrets to the run's. One whose name is taken becomes `NAME.SECRET`."""
    for secret, value in theirs.values.items():
        is_taken = vault.values.get(secret, value) != value
        adopted = f"{name}.{secret}" if is_taken else secret
        vault.values[adopted] = value
        if secret in theirs.bindings:
            tools = vault.bindings.get(adopted, ()) + theirs.bindings[secret]
            vault.bindings[adopted] = tuple(dict.fromkeys(tools))
    vault.files += theirs.files


def add_denied_paths(agent: AgentSpec[Any], delegates: Sequence[Delegate]) -> None:
    """Deny the run what any delegate is denied, since all share one engine and one sandbox."""
    denied = agent.settings.denied_paths
    for delegate in delegates:
        denied += delegate.agent.settings.denied_paths
    if denied != agent.settings.denied_paths:
        update = {"denied_paths": tuple(dict.fromkeys(denied))}
        agent.settings = agent.settings.model_copy(update=update)


def add_limits(agent: AgentSpec[Any], delegate: Delegate) -> None:
    """Put the run's limits in a delegate's settings, which its tools and extensions go by."""
    settings = tightened(delegate.agent.settings, by=agent.settings)
    delegate.agent.settings = settings
    for extension in delegate.extensions.on.values():
        extension.settings = settings


def share_file_scope(agent: AgentSpec[Any], delegates: Sequence[Delegate]) -> None:
    """Give delegates the run's file scope, in which each writes only where it would by itself."""
    for delegate in delegates:
        patterns = [*agent.files.read_only.patterns, *delegate.agent.files.read_only.patterns]
        agent.files = replace(agent.files, read_only=PatternSet(patterns))
    for delegate in delegates:
        writable = _overlap(agent.files.writable, delegate.agent.files.writable)
        delegate.agent.files = replace(agent.files, writable=writable)


def writes_less(delegate: Delegate, files: FileScope) -> bool:
    """Whether the run, whose scope is `files`, may write somewhere that the delegate may not."""
    own = delegate.agent.files.writable
    return any(not any(map(folder.is_relative_to, own)) for folder in files.writable)


def with_their_servers(
    servers: Mapping[str, McpServer], delegates: Sequence[Delegate]
) -> dict[str, McpServer]:
    """The agent's servers and the delegates'. One that several have is started once."""
    every = dict(servers)
    for delegate in delegates:
        for name, server in delegate.servers.items():
            if every.setdefault(name, server) != server:
                raise UsageError(
                    f"The subagent '{delegate.name}' has an MCP server named '{name}', and the "
                    "run has a different one by that name. Rename one."
                )
    return every


def what_delegate_lacks(agent: AgentSpec[Any], delegate: Delegate) -> Iterator[str]:
    """What a delegate would have by itself, and lacks in this run."""
    own = delegate.agent
    where = f"As a subagent, '{delegate.name}'"
    if own.subagents:
        names = [one if isinstance(one, str) else one.name for one in own.subagents]
        yield f"{where} goes without its own subagents: {', '.join(names)}."
    if own.output:
        yield f"{where} answers in text, and not with its structured result."
    if own.coding_preset:
        yield f"{where} has its own prompt without the engine's."
    if own.settings.provider != agent.settings.provider:
        yield f"{where} uses this run's provider and model, and not its own."
    if own.settings.writable_dirs and not own.files.writable:
        yield f"{where} can write nowhere: its folders are not writable in this run."


def _overlap(ours: Sequence[Path], theirs: Sequence[Path]) -> tuple[Path, ...]:
    """The folders that lie within one of each list."""
    common = []
    for first in ours:
        for second in theirs:
            if second.is_relative_to(first):
                common.append(second)
            elif first.is_relative_to(second):
                common.append(first)
    return tuple(dict.fromkeys(common))


def delegate_names(agent: AgentSpec[Any]) -> list[str]:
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
