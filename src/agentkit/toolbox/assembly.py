"""Deciding which tools a session has, and who in it may use each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentkit.errors import PluginError, UsageError, nearest
from agentkit.gates.policy import Policy, is_named, short_name
from agentkit.i18n import _
from agentkit.project.setup import Setup
from agentkit.spec.agent import Subagent
from agentkit.spec.patterns import PatternSet, parse
from agentkit.spec.tools import json_schema
from agentkit.toolbox.asking import asking_tools
from agentkit.toolbox.builtin import FILE_TOOLS, engine_tools, result_tool, subagent_tool
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.shell import bash_tool
from agentkit.toolbox.tool import Tool


@dataclass(frozen=True)
class Toolbox:
    tools: Mapping[str, Tool]
    subagents: Sequence[Subagent]
    """Each with the full names of its tools."""
    policy: Policy
    schema: Mapping[str, Any] | None
    warnings: Sequence[str]

    def find(self, name: str) -> Tool:
        found = [tool for tool in self.tools.values() if name in (tool.name, short_name(tool.name))]
        if len(found) != 1:
            hint = nearest(name, [tool.name for tool in found] or map(short_name, self.tools))
            raise UsageError(f"'{name}' does not name one of this session's tools. {hint}")
        return found[0]


def assemble(
    setup: Setup,
    outside: Iterable[Tool] = (),
    schema: Mapping[str, Any] | None = None,
    leave_plan_mode: Callable[[], str] = str,
) -> Toolbox:
    """`outside` holds the tools of MCP servers, and `schema` replaces the agent's own `output`."""
    agent, settings, warnings = setup.agent, setup.settings, list[str]()
    own = [
        *tools_of(agent, agent.name),
        *_extensions_tools(setup),
        *outside,
        *asking_tools(agent, leave_plan_mode),
    ]
    builtin = [*engine_tools(setup.files), bash_tool(setup)]
    if setup.subagents:
        own.append(subagent_tool())
    model = agent.output if schema is None else None
    schema = json_schema(model) if model else schema
    if schema is not None:
        own.append(result_tool(schema, model))
    known = _by_name([*builtin, *own])

    def is_offered(tool: Tool) -> bool:
        is_silenced = tool.question is not None and settings.mode == "autonomous"
        return not (is_silenced or is_named(tool.name, settings.disallowed_tools))

    def resolve(names: Iterable[str]) -> list[Tool]:
        tools = []
        for name in names:
            found = [tool for tool in known.values() if is_named(tool.name, (name,))]
            if not found:
                warnings.extend(_unknown(name, setup, known))
            tools += found
        return tools

    listed = [*agent.builtin_tools, *(FILE_TOOLS if setup.files.writable else ())]
    members: dict[str | None, list[Tool]] = {None: [*resolve(listed), *own]}
    members |= {subagent.name: resolve(subagent.tools) for subagent in setup.subagents}
    granted = {who: frozenset(t.name for t in ts if is_offered(t)) for who, ts in members.items()}
    tools = {name: t for name, t in known.items() if any(name in g for g in granted.values())}
    if tools.keys() & {"Write", "Edit"} and not setup.files.writable:
        warnings.append(
            _(
                "{agent} can edit files, but no folder is writable. Add --write DIR.",
                agent=agent.name,
            )
        )
    policy = Policy(
        settings,
        setup.files,
        {name: tool.effect for name, tool in tools.items()},
        granted,
        PatternSet(
            p
            for text in agent.plan_files
            for p in parse(text, [settings.project], setup.files.home)
        ),
        {name: _bound_tools(name, setup, tools) for name in setup.vault.values},
        agent.effect_of,
        agent.guard,
    )
    subagents = [replace(s, tools=sorted(granted[s.name])) for s in setup.subagents]
    return Toolbox(tools, subagents, policy, schema, warnings)


def _extensions_tools(setup: Setup) -> Iterator[Tool]:
    reworded = setup.agent.tool_descriptions
    for name, extension in setup.extensions.on.items():
        for tool in tools_of(extension, name):
            if extension.offers(short := short_name(tool.name)):
                yield replace(tool, description=reworded.get(short, tool.description))


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise UsageError(f"Two tools are named {tool.name}. Rename one, or its server.")
    return named


def _unknown(name: str, setup: Setup, known: Mapping[str, Tool]) -> list[str]:
    problem = f"The agent '{setup.agent.name}' lists the tool '{name}', which is not available."
    agent = setup.agent
    in_code = [*agent.builtin_tools, *(tool for s in agent.subagents for tool in s.tools)]
    is_shared_file = setup.entry.source.lower().endswith(".md") or name not in in_code
    # A name may be a tool of a server that is optional, or that `check` has not started.
    if is_shared_file or (setup.servers and name not in setup.agent.builtin_tools):
        return [problem]
    raise PluginError(f"{problem} {nearest(name, map(short_name, known))}")


def _bound_tools(secret: str, setup: Setup, tools: Mapping[str, Tool]) -> frozenset[str]:
    bound: set[str] = set()
    for name in setup.vault.bindings.get(secret, ()):
        found = [tool for tool in tools.values() if name in (tool.name, short_name(tool.name))]
        where = f"The secret '{secret}' is bound to '{name}'"
        if len(found) > 1:
            both = " or ".join(tool.name for tool in found)
            raise UsageError(f"{where}, which two servers offer. Write {both}.")
        if any(not tool.name.startswith("mcp__") or tool.question for tool in found):
            raise UsageError(f"{where}, which could show or store it. Bind it to another tool.")
        bound.update(tool.name for tool in found)
    return frozenset(bound)
