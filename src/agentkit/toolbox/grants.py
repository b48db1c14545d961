"""Which of a session's tools the agent and each of its subagents may use."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentkit.errors import PluginError, nearest
from agentkit.gates.policy import RESULT_TOOL, is_named, short_name
from agentkit.i18n import _
from agentkit.project.config.merge import tightened
from agentkit.project.delegates import writes_less
from agentkit.project.setup import Setup
from agentkit.spec.agent import AgentSpec, Subagent, declared_subagents
from agentkit.spec.settings import Settings
from agentkit.toolbox.asking import PLAN_TOOL
from agentkit.toolbox.builtin import FILE_TOOLS
from agentkit.toolbox.tool import Tool

Grants = dict[str | None, frozenset[str]]
"""The full names of each subagent's tools, and under None those of the agent itself."""

_MAX_WARNINGS = 3
# A subagent can start no other, and neither ends the turn nor leaves plan mode.
_NOT_HANDED_DOWN = ("Agent", RESULT_TOOL, PLAN_TOOL)


@dataclass(frozen=True)
class ToolsBySource:
    """All the tools that a session could have, by where they come from."""

    builtin: Sequence[Tool]
    """An agent has only those of these that it lists."""
    own: Sequence[Tool]
    """The agent has all of these."""
    of_delegates: Mapping[str, Sequence[Tool]]
    """Each installed agent among the subagents has all of its own."""


def grant(setup: Setup, available: ToolsBySource, warnings: list[str]) -> Grants:
    """Share the tools out. What is asked for and cannot be given is added to `warnings`."""
    known = [*available.builtin, *available.own]
    wanted = _listed(setup.agent)
    agent_tools = [*_named(known, wanted), *available.own]
    granted: Grants = {None: _offered(agent_tools, setup.settings)}
    for subagent in setup.subagents:
        if subagent.name in setup.delegates:
            granted[subagent.name] = _of_delegate(subagent.name, setup, available, warnings)
        else:
            wanted += subagent.tools
            tools = _named(known, subagent.tools)
            granted[subagent.name] = _of_subagent(subagent, tools, agent_tools, setup.settings)
    missing = _missing(wanted, known)
    for name in missing:
        if _must_be_a_bug(name, setup):
            hint = nearest(name, [short_name(tool.name) for tool in known])
            raise PluginError(f"{_not_available(setup.agent, name)} {hint}")
    warnings += _warnings_of(missing, setup.agent)
    if setup.credentials.can_search or not any("WebSearch" in one for one in granted.values()):
        return granted
    warnings.append(_("WebSearch is left out: this provider cannot run it."))
    return {owner: names - {"WebSearch"} for owner, names in granted.items()}


def _listed(agent: AgentSpec[Any]) -> list[str]:
    """The built-in tools that an agent lists, and the file tools if it may write somewhere."""
    if agent.files.writable:
        return [*agent.builtin_tools, *FILE_TOOLS]
    return list(agent.builtin_tools)


def _of_subagent(
    subagent: Subagent, listed: list[Tool], agent_tools: list[Tool], settings: Settings
) -> frozenset[str]:
    tools = list(listed)
    if subagent.inherits_tools:
        tools += _without(agent_tools, _NOT_HANDED_DOWN)
    return _offered(_without(tools, tuple(subagent.disallowed_tools)), settings)


def _of_delegate(
    name: str, setup: Setup, available: ToolsBySource, warnings: list[str]
) -> frozenset[str]:
    delegate = setup.delegates[name]
    agent = delegate.agent
    own = available.of_delegates[name]
    known = [*available.builtin, *own]
    warnings += _warnings_of(_missing(_listed(agent), known), agent)
    tools = [*_named(known, _listed(agent)), *own]
    offered = _offered(tools, tightened(setup.settings, by=agent.settings))
    if "Bash" in offered and writes_less(delegate, setup.files):  # A run has one sandbox.
        warnings.append(
            f"As a subagent, '{name}' has no Bash, which could write in all of this run's "
            f"writable folders. To allow that, list them in agents.{name}.writable_dirs."
        )
        return offered - {"Bash"}
    return offered


def _named(tools: Iterable[Tool], globs: Sequence[str]) -> list[Tool]:
    return [tool for tool in tools if is_named(tool.name, tuple(globs))]


def _without(tools: Iterable[Tool], globs: tuple[str, ...]) -> list[Tool]:
    return [tool for tool in tools if not tool.is_limited_by(globs)]


def _missing(globs: Iterable[str], known: Sequence[Tool]) -> list[str]:
    """The names or globs that match no tool, each once."""
    return [glob for glob in dict.fromkeys(globs) if not _named(known, [glob])]


def _warnings_of(missing: Sequence[str], agent: AgentSpec[Any]) -> list[str]:
    """One for each tool, or one for all, since a collection of subagents can lack hundreds."""
    if len(missing) <= _MAX_WARNINGS:
        return [_not_available(agent, name) for name in missing]
    listing = ", ".join(f"'{name}'" for name in missing)
    return [f"The agent '{agent.name}' or its subagents list tools that are not here: {listing}."]


def _not_available(agent: AgentSpec[Any], tool: str) -> str:
    return f"The agent '{agent.name}' lists the tool '{tool}', which is not available."


def _offered(tools: Iterable[Tool], settings: Settings) -> frozenset[str]:
    """The names of the tools, less the disallowed, and in autonomous mode those that ask."""
    names = set()
    for tool in _without(tools, settings.disallowed_tools):
        if tool.question is None or settings.mode != "autonomous":
            names.add(tool.name)
    return frozenset(names)


def _must_be_a_bug(missing: str, setup: Setup) -> bool:
    """Whether a listed tool can only be missing through a mistake in the agent's code."""
    agent = setup.agent
    listed_in_code = list(agent.builtin_tools)
    for subagent in declared_subagents(agent):
        listed_in_code += subagent.tools
    # A markdown file is shared between hosts, and may name another host's tools.
    is_from_shared_file = (
        setup.entry.source.lower().endswith(".md") or missing not in listed_in_code
    )
    # A name may be a tool of a server that is optional, or that `check` has not started.
    may_be_server_tool = bool(setup.servers) and missing not in agent.builtin_tools
    return not (is_from_shared_file or may_be_server_tool)
