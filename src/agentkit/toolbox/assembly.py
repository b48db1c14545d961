"""Deciding which tools a session has, and who in it may use each."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agentkit.errors import UsageError, nearest
from agentkit.gates.policy import Policy, short_name
from agentkit.i18n import _
from agentkit.project.delegates import Delegate
from agentkit.project.plugins.extensions import Extensions
from agentkit.project.setup import Setup
from agentkit.spec.agent import AgentSpec, Subagent
from agentkit.spec.tools import json_schema
from agentkit.toolbox.asking import asking_tools
from agentkit.toolbox.builtin import engine_tools, result_tool, subagent_tool
from agentkit.toolbox.clashes import refuse_clashes
from agentkit.toolbox.grants import Grants, ToolsBySource, grant
from agentkit.toolbox.methods import full_name, tools_of
from agentkit.toolbox.policies import build_policy
from agentkit.toolbox.progress import Report, say_nothing
from agentkit.toolbox.rule_faults import faulty_limits
from agentkit.toolbox.shell import Shell, bash_tool
from agentkit.toolbox.stand_ins import with_stand_ins
from agentkit.toolbox.tool import Tool, tools_meant
from agentkit.toolbox.trial_guard import with_trial_guard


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
    withheld: Sequence[Tool]
    """The agent's and its delegates' own tools that nobody is offered."""

    def find(self, name: str, subagent: str | None = None) -> Tool:
        """The one tool with this full or short name. Raises `UsageError` for none or several.

        Of several, those that the agent has come first, or else those of the given subagent.
        """
        found = tools_meant(name, self.tools, self.policy.granted.get(subagent, ()))
        if len(found) == 1:
            return found[0]
        if found:
            hint = nearest(name, [tool.name for tool in found])
        else:
            hint = nearest(name, map(short_name, self.tools))
        raise UsageError(f"'{name}' does not name one of this session's tools. {hint}")


def assemble(
    setup: Setup,
    server_tools: Sequence[Tool] | None = None,
    schema: Mapping[str, Any] | None = None,
    leave_plan_mode: Callable[[], str] = str,
    shell: Shell | None = None,
    report: Report = say_nothing,
) -> Toolbox:
    """Gather a session's tools, and grant them to the agent and its subagents.

    `server_tools` is None until the MCP servers have started. `schema` replaces the agent's own
    `output`. Whoever means to run Bash gives a `shell`, and closes it. `report` gets the progress
    of tools.
    """
    agent = setup.agent
    builtin = [*engine_tools(setup.files), bash_tool(shell or Shell(setup), setup.settings)]
    own = list(_own_tools(setup, leave_plan_mode, report))
    if schema is not None:
        own.append(result_tool(schema, None))
    elif output_model := agent.output:
        schema = json_schema(output_model)
        own.append(result_tool(schema, output_model))
    not_builtin = list(own)
    of_delegates = {}
    for name, delegate in setup.delegates.items():
        of_delegates[name] = _delegate_tools(delegate, report)
        not_builtin += of_delegates[name]

    warnings: list[str] = []
    served = _without_clashes(server_tools or (), not_builtin, warnings)
    not_builtin += served
    own += _of_servers(setup.own_servers, served)
    for name, delegate in setup.delegates.items():
        of_delegates[name] += _of_servers(delegate.servers, served)
    is_complete = server_tools is not None or not setup.servers
    known = _by_name([*builtin, *not_builtin])
    known = with_stand_ins(known, setup.stand_ins, is_complete=is_complete)

    granted = grant(setup, ToolsBySource(builtin, own, of_delegates), warnings)
    tools = _granted_to_anyone(known, granted)
    schemas = {f"The tool {short_name(name)}": tool.schema for name, tool in tools.items()}
    refuse_clashes({**schemas, "The result": schema or {}}, setup.scrubber())
    warnings += _settings_warnings(setup, tools)

    policy = build_policy(setup, tools, granted)
    if trial := setup.workspace.trial:
        policy = with_trial_guard(policy, tools, setup.stand_ins, trial)
    subagents = [replace(one, tools=sorted(granted[one.name])) for one in setup.subagents]
    withheld = [tool for tool in not_builtin if tool.name not in tools]
    return Toolbox(tools, subagents, policy, schema, warnings, withheld)


def _own_tools(setup: Setup, leave_plan_mode: Callable[[], str], report: Report) -> Iterator[Tool]:
    """The tools that the agent has without listing them, but for those of servers."""
    agent = setup.agent
    yield from tools_of(agent, agent.name, report)
    yield from _extension_tools(agent, setup.extensions, report)
    yield from asking_tools(agent, leave_plan_mode)
    if setup.subagents:
        yield subagent_tool()


def _granted_to_anyone(known: Mapping[str, Tool], granted: Grants) -> dict[str, Tool]:
    in_use: set[str] = set()
    for names in granted.values():
        in_use |= names
    return {name: tool for name, tool in known.items() if name in in_use}


def _settings_warnings(setup: Setup, tools: Mapping[str, Tool]) -> Iterator[str]:
    """Where the settings do not fit the session's tools."""
    if tools.keys() & {"Write", "Edit"} and not setup.files.writable:
        yield _(
            "{agent} can edit files, but no folder is writable. Add --write DIR.",
            agent=setup.agent.name,
        )
    yield from faulty_limits(setup.settings, tools)


def _extension_tools(
    agent: AgentSpec[Any], extensions: Extensions, report: Report
) -> Iterator[Tool]:
    """The tools that the extensions offer, with the agent's descriptions where it has any."""
    descriptions = agent.tool_descriptions
    for extension_name, extension in extensions.on.items():
        for tool in tools_of(extension, extension_name, report):
            name = short_name(tool.name)
            if extension.offers(name):
                yield replace(tool, description=descriptions.get(name, tool.description))


def _without_clashes(
    server_tools: Iterable[Tool], other_tools: Iterable[Tool], warnings: list[str]
) -> list[Tool]:
    """The servers' tools, less any whose name another tool has."""
    taken = {tool.name for tool in other_tools}
    kept = []
    for tool in server_tools:
        if tool.name in taken:
            clash = _(
                "{tool} is left out: another has its name. Rename its server.", tool=tool.name
            )
            warnings.append(clash)
        else:
            taken.add(tool.name)
            kept.append(tool)
    return kept


def _of_servers(servers: Collection[str], server_tools: Iterable[Tool]) -> list[Tool]:
    """Those of the servers' tools that come from the named ones."""
    return [tool for tool in server_tools if tool.server in servers]


def _delegate_tools(delegate: Delegate, report: Report) -> list[Tool]:
    """A delegate's own tools. The agent may have the same extensions, so these get a prefix."""
    tools = list(tools_of(delegate.agent, delegate.name, report))
    common = [
        *_extension_tools(delegate.agent, delegate.extensions, report),
        *asking_tools(delegate.agent, None),
    ]
    for tool in common:
        _mcp, server, name = tool.name.split("__", 2)
        prefixed = full_name(f"{delegate.name}-{server}", name)
        tools.append(replace(tool, name=prefixed, unprefixed=tool.name))
    return tools


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    """Index tools by their full names, which must be unique."""
    named: dict[str, Tool] = {}
    for tool in tools:
        first = named.setdefault(tool.name, tool)
        if first is not tool:
            raise UsageError(f"Two tools are named {tool.name}. Rename one.")
    return named
