"""The policy that a session's calls are judged against, built from its set-up and its tools."""

from collections.abc import Callable, Mapping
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
from agentkit.toolbox.received import as_received
from agentkit.toolbox.tool import Tool, tools_named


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
        of_servers=frozenset(name for name, tool in tools.items() if tool.server),
        untrusted=frozenset(name for name, tool in tools.items() if tool.is_untrusted),
    )
    stricter = {name: _for_delegate(one, policy) for name, one in setup.delegates.items()}
    return replace(policy, for_subagents=stricter)


def _guards(agent: AgentSpec[Any], extensions: Extensions) -> list[Callable[..., Any]]:
    guards: list[Callable[..., Any]] = [agent.guard]
    for extension in extensions.on.values():
        if guard := callback(extension, "guard"):
            guards.append(guard)
    return guards


def _for_delegate(delegate: Delegate, policy: Policy) -> Policy:
    """The run's policy, with a delegate's own limits added."""

    def effect_of(call: ToolCall) -> Effect | None:
        """A delegate knows its own tools best. It can only make a built-in one more weighty."""
        own_view = delegate.agent.effect_of(call)
        if call.tool not in policy.effects:  # Only a built-in tool has no longer name.
            return own_view
        runs_view = policy.effect_of(call) or policy.effects[call.tool]
        return max(runs_view, own_view, key=[None, *get_args(Effect)].index)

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
        if not tool.name.startswith("mcp__") or tool.question:
            raise UsageError(f"{where}, which could show or store it. Bind it to another tool.")
        bound.add(tool.name)
    return frozenset(bound)
