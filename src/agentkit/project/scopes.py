"""Giving an agent, its delegates and their extensions their file scopes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkit.project.delegates import (
    Delegate,
    add_denied_paths,
    share_file_scope,
)
from agentkit.project.files.scope import build_scope
from agentkit.project.files.workspace import Workspace
from agentkit.project.instructions import with_imports_read_only
from agentkit.project.plugins.extensions import Extensions
from agentkit.project.project import Project
from agentkit.project.secrets.vault import Vault
from agentkit.spec.agent import (
    AgentSpec,
)


def open_folders(agent: AgentSpec[Any]) -> list[Path]:
    return [agent.settings.project, *agent.files.readable, *agent.files.writable]


def secrets_in_paths(agent: AgentSpec[Any], vault: Vault) -> Iterator[str]:
    for name, value in vault.values.items():
        if any(value in str(folder) for folder in open_folders(agent)):
            yield (
                f"The secret '{name}' is part of a folder's path, and is not masked there. "
                "A word is a weak secret: choose another."
            )


def set_file_scopes(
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


def configured_secret_files(project: Project) -> list[Path]:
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
