"""The policy that a session's calls are judged against, built from its set-up and its tools."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

from agentkit.errors import UsageError
from agentkit.events import ToolCall
from agentkit.gates.policy import Policy
from agentkit.project.config.merge import tightened
from agentkit.project.delegates import Delegate
from agentkit.project.plugins.extensions import Extensions
from agentkit.project.setup import Setup
from agentkit.spec.agent import AgentSpec
from agentkit.spec.callbacks import callback
from agentkit.spec.patterns import Pattern, PatternSet, parse
from agentkit.spec.tools import Effect
from agentkit.toolbox.grants import Grants
from agentkit.toolbox.received import as_received, doubtful_arguments
from agentkit.toolbox.tool import Tool, tools_named

_MILDEST_FIRST = (None, *get_args(Effect))


def build_policy(setup: Setup, tools: Mapping[str, Tool], granted: Grants) -> Policy:
    plan_files: list[Pattern] = []
    for text in setup.agent.plan_files:
        plan_files += parse(text, [setup.settings.project], setup.files.home)
    policy = Policy(
        settings=setup.settings,
        files=setup.files,
        effects={name: tool.effect for name, tool in tools.items()},
        granted=granted,
        plan_files=PatternSet(plan_files),
        secrets={name: _bound_tools(name, setup, tools) for name in setup.vault.values},
        effect_of=setup.agent.effect_of,
        guards=_guards(setup.agent, setup.extensions),
        received=lambda call: as_received(call, tools[call.tool], setup.files),
        doubtful=lambda call: doubtful_arguments(call, tools[call.tool]),
        untrusted=frozenset(name for name, tool in tools.items() if tool.is_untrusted),
        unprefixed={name: tool.unprefixed for name, tool in tools.items() if tool.unprefixed},
    )
    stricter = {}
    for name, delegate in setup.delegates.items():
        its_tools = {tool: tools[tool] for tool in granted[name]}
        stricter[name] = _for_delegate(delegate, its_tools, setup.own_servers, policy)
    return replace(policy, for_subagents=stricter)


def _guards(agent: AgentSpec[Any], extensions: Extensions) -> list[Callable[..., Any]]:
    guards: list[Callable[..., Any]] = [agent.guard]
    for extension in extensions.on.values():
        if guard := callback(extension, "guard"):
            guards.append(guard)
    return guards


def _for_delegate(
    delegate: Delegate, its_tools: Mapping[str, Tool], own_servers: Sequence[str], policy: Policy
) -> Policy:
    """The run's policy, with a delegate's own limits added. `own_servers` are the agent's."""

    def is_shared(tool: Tool) -> bool:
        return (
            tool.is_builtin or tool.server in own_servers or tool.unprefixed in policy.granted[None]
        )

    def effect_of(call: ToolCall) -> Effect | None:
        """A delegate knows its own tools best. One that it shares it can only make weightier."""
        own_view = delegate.agent.effect_of(call)
        views = [own_view]
        for tool in tools_named(call.tool, its_tools):  # Two may have this short name.
            view = policy.effect_of(call) if is_shared(tool) else own_view
            views.append(view or tool.effect)
        return max(views, key=_MILDEST_FIRST.index)

    return replace(
        policy,
        settings=tightened(policy.settings, by=delegate.agent.settings),
        files=delegate.agent.files,
        effect_of=effect_of,
        guards=[*policy.guards, *_guards(delegate.agent, delegate.extensions)],
    )


def _bound_tools(secret: str, setup: Setup, tools: Mapping[str, Tool]) -> frozenset[str]:
    """The full names of the tools that may be handed a secret.

    A built-in tool never may, nor one that asks a question: it could show or store the value.
    """
    bound: set[str] = set()
    for name in setup.vault.bindings.get(secret, ()):
        found = tools_named(name, tools)
        where = f"The secret '{secret}' is bound to '{name}'"
        if len(found) > 1:
            both = " or ".join(tool.name for tool in found)
            raise UsageError(f"{where}, which two servers offer. Write {both}.")
        if not found:
            continue
        tool = found[0]
        if tool.is_builtin or tool.question:
            raise UsageError(f"{where}, which could show or store it. Bind it to another tool.")
        bound.add(tool.name)
    return frozenset(bound)
