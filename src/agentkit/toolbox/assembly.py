"""Deciding which tools a session has, and who in it may use each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentkit.errors import PluginError, UsageError, nearest
from agentkit.gates.policy import Policy, is_named, short_name
from agentkit.i18n import _
from agentkit.project.setup import Setup
from agentkit.spec.agent import Subagent, declared_subagents
from agentkit.spec.patterns import Pattern, PatternSet, parse
from agentkit.spec.settings import Settings
from agentkit.spec.tools import json_schema
from agentkit.toolbox.asking import asking_tools
from agentkit.toolbox.builtin import FILE_TOOLS, engine_tools, result_tool, subagent_tool
from agentkit.toolbox.clashes import refuse_clashes
from agentkit.toolbox.methods import tools_of
from agentkit.toolbox.progress import Report, say_nothing
from agentkit.toolbox.shell import Shell, bash_tool
from agentkit.toolbox.tool import Tool


@dataclass(frozen=True)
class Toolbox:
    """A session's tools, by full name, and the policy that calls to them are judged against."""

    tools: Mapping[str, Tool]
    subagents: Sequence[Subagent]
    """Each with the full names of its tools."""
    policy: Policy
    schema: Mapping[str, Any] | None
    """The JSON Schema of the structured result, if turns must end with one."""
    warnings: Sequence[str]

    def find(self, name: str) -> Tool:
        """The one tool with this full or short name. Raises `UsageError` for none or several."""
        found = _tools_named(name, self.tools)
        if len(found) == 1:
            return found[0]
        if found:
            hint = nearest(name, [tool.name for tool in found])
        else:
            hint = nearest(name, map(short_name, self.tools))
        raise UsageError(f"'{name}' does not name one of this session's tools. {hint}")


def assemble(
    setup: Setup,
    outside: Iterable[Tool] = (),
    schema: Mapping[str, Any] | None = None,
    leave_plan_mode: Callable[[], str] = str,
    shell: Shell | None = None,
    report: Report = say_nothing,
) -> Toolbox:
    """Gather a session's tools, and grant them to the agent and its subagents.

    `outside` holds the tools of MCP servers, and `schema` replaces the agent's own `output`.
    Whoever means to run Bash gives a `shell`, and closes it. `report` gets the progress of tools.
    """
    agent = setup.agent
    # The agent has all of its own tools, but only those built-in ones that it lists.
    own = [
        *tools_of(agent, agent.name, report),
        *_extension_tools(setup, report),
        *outside,
        *asking_tools(agent, leave_plan_mode),
    ]
    builtin = [*engine_tools(setup.files), bash_tool(shell or Shell(setup), setup.settings)]
    if setup.subagents:
        own.append(subagent_tool())
    if schema is not None:
        own.append(result_tool(schema, None))
    elif output_model := agent.output:
        schema = json_schema(output_model)
        own.append(result_tool(schema, output_model))
    known = _by_name([*builtin, *own])

    warnings: list[str] = []
    granted = _grant(setup, known, own, warnings)
    in_use: set[str] = set()
    for names in granted.values():
        in_use |= names
    tools = {name: tool for name, tool in known.items() if name in in_use}
    schemas = {f"The tool {short_name(name)}": tool.schema for name, tool in tools.items()}
    refuse_clashes({**schemas, "The result": schema or {}}, setup.scrubber())
    if tools.keys() & {"Write", "Edit"} and not setup.files.writable:
        warnings.append(
            _(
                "{agent} can edit files, but no folder is writable. Add --write DIR.",
                agent=agent.name,
            )
        )

    policy = _build_policy(setup, tools, granted)
    subagents = []
    for subagent in setup.subagents:
        subagents.append(replace(subagent, tools=sorted(granted[subagent.name])))
    return Toolbox(tools, subagents, policy, schema, warnings)


def _extension_tools(setup: Setup, report: Report) -> Iterator[Tool]:
    """The tools that the extensions offer, with the agent's descriptions where it has any."""
    descriptions = setup.agent.tool_descriptions
    for extension_name, extension in setup.extensions.on.items():
        for tool in tools_of(extension, extension_name, report):
            name = short_name(tool.name)
            if extension.offers(name):
                yield replace(tool, description=descriptions.get(name, tool.description))


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Index tools by their full names, which must be unique."""
    named: dict[str, Tool] = {}
    for tool in tools:
        first = named.setdefault(tool.name, tool)
        if first is not tool:
            raise UsageError(f"Two tools are named {tool.name}. Rename one, or its server.")
    return named


def _tools_named(name: str, tools: Mapping[str, Tool]) -> list[Tool]:
    """The tools with this full or short name. Two servers may share a short one."""
    return [tool for tool in tools.values() if name in (tool.name, short_name(tool.name))]


def _grant(
    setup: Setup, known: Mapping[str, Tool], own: Sequence[Tool], warnings: list[str]
) -> dict[str | None, frozenset[str]]:
    """The names of the tools that each subagent may use, and under None the agent's."""
    listed = list(setup.agent.builtin_tools)
    if setup.files.writable:
        listed += FILE_TOOLS
    agent_tools = [*_resolve(listed, setup, known, warnings), *own]
    granted: dict[str | None, frozenset[str]] = {None: _offered(agent_tools, setup.settings)}
    for subagent in setup.subagents:
        subagent_tools = _resolve(subagent.tools, setup, known, warnings)
        granted[subagent.name] = _offered(subagent_tools, setup.settings)
    if setup.credentials.can_search or not any("WebSearch" in one for one in granted.values()):
        return granted
    warnings.append(_("WebSearch is left out: this provider cannot run it."))
    return {owner: names - {"WebSearch"} for owner, names in granted.items()}


def _resolve(
    globs: Iterable[str], setup: Setup, known: Mapping[str, Tool], warnings: list[str]
) -> list[Tool]:
    """The tools that a list of names or globs stands for."""
    tools = []
    for glob in globs:
        found = [tool for tool in known.values() if is_named(tool.name, (glob,))]
        if not found:
            _report_unknown(glob, setup, known, warnings)
        tools += found
    return tools


def _offered(tools: Iterable[Tool], settings: Settings) -> frozenset[str]:
    """The names of the tools, less the disallowed, and in autonomous mode those that ask."""
    names = set()
    for tool in tools:
        if tool.question is not None and settings.mode == "autonomous":
            continue
        if not is_named(tool.name, settings.disallowed_tools):
            names.add(tool.name)
    return frozenset(names)


def _report_unknown(
    name: str, setup: Setup, known: Mapping[str, Tool], warnings: list[str]
) -> None:
    """Warn of a listed tool that is missing, or raise if that must be a bug in the agent's code."""
    agent = setup.agent
    problem = f"The agent '{agent.name}' lists the tool '{name}', which is not available."
    listed_in_code = list(agent.builtin_tools)
    for subagent in declared_subagents(agent):
        listed_in_code += subagent.tools
    # A markdown file is shared between hosts, and may name another host's tools.
    is_from_shared_file = setup.entry.source.lower().endswith(".md") or name not in listed_in_code
    # A name may be a tool of a server that is optional, or that `check` has not started.
    may_be_server_tool = bool(setup.servers) and name not in agent.builtin_tools
    if not (is_from_shared_file or may_be_server_tool):
        raise PluginError(f"{problem} {nearest(name, map(short_name, known))}")
    warnings.append(problem)


def _build_policy(
    setup: Setup, tools: Mapping[str, Tool], granted: Mapping[str | None, frozenset[str]]
) -> Policy:
    plan_files: list[Pattern] = []
    for text in setup.agent.plan_files:
        plan_files += parse(text, [setup.settings.project], setup.files.home)
    return Policy(
        settings=setup.settings,
        files=setup.files,
        effects={name: tool.effect for name, tool in tools.items()},
        granted=granted,
        plan_files=PatternSet(plan_files),
        secrets={name: _bound_tools(name, setup, tools) for name in setup.vault.values},
        effect_of=setup.agent.effect_of,
        guard=setup.agent.guard,
    )


def _bound_tools(secret: str, setup: Setup, tools: Mapping[str, Tool]) -> frozenset[str]:
    """The full names of the tools that may be handed a secret.

    A built-in tool never may, nor one that asks a question: it could show or store the value.
    """
    bound: set[str] = set()
    for name in setup.vault.bindings.get(secret, ()):
        found = _tools_named(name, tools)
        where = f"The secret '{secret}' is bound to '{name}'"
        if len(found) > 1:
            both = " or ".join(tool.name for tool in found)
            raise UsageError(f"{where}, which two servers offer. Write {both}.")
        if not found:
            continue
        tool = found[0]
        if not tool.name.startswith("mcp__") or tool.question:
            raise UsageError(f"{where}, which could show or store it. Bind it to another tool.")
        bound.add(tool.name)
    return frozenset(bound)
