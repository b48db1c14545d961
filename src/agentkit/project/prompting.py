"""What the model and the person are offered: the system prompt, subagents and commands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agentkit.errors import PluginError
from agentkit.project.delegates import (
    Delegate,
)
from agentkit.project.files.workspace import Workspace
from agentkit.project.instructions import project_instructions
from agentkit.project.plugins.extensions import Extensions
from agentkit.spec.agent import (
    AgentSpec,
    Subagent,
    declared_subagents,
    description_of,
    source_of,
)
from agentkit.spec.extension import SlashCommand
from agentkit.spec.prompts import render_prompt


def all_subagents(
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


def slash_commands(extensions: Extensions) -> dict[str, SlashCommand]:
    commands = {}
    for extension in extensions.on.values():
        for command in extension.commands():
            commands[command.name] = command
    return commands


def system_prompt(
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
