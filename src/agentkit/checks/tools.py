"""What `check` says of an agent's tools: what each may do, and why any is not offered."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

from agentkit.gates.modes import by_effect
from agentkit.gates.policy import Call, Permissions, Policy, is_named, short_name
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.tools import Effect
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.tool import Tool


@dataclass(frozen=True)
class ToolReport:
    """One of an agent's tools, and whether a call to it is allowed, asked about or denied."""

    name: str
    effect: str | None
    verdict: str
    only_for: str | None
    """The subagents that have it, if the agent itself does not."""
    untrusted: bool
    """Whether its results may be a stranger's words."""


def tool_report(tool: Tool, toolbox: Toolbox) -> ToolReport:
    owners = []
    for owner, tools in toolbox.policy.granted.items():
        if tool.name in tools:
            owners.append(owner)
    # The owner None is the agent itself.
    only_for = None if None in owners else ", ".join(map(str, owners))
    policy = toolbox.policy.for_subagents.get(only_for or "", toolbox.policy)
    effect = _usual_effect(tool, policy)
    verdict = _verdict(tool, effect, policy)
    return ToolReport(short_name(tool.name), effect, verdict, only_for, tool.is_untrusted)


def _usual_effect(tool: Tool, policy: Policy) -> Effect | None:
    """The declared one, unless the agent gives a built-in tool another whatever its arguments."""
    if tool.effect and tool.name == short_name(tool.name):
        with suppress(Exception):
            return policy.effect_of(Call("", tool.name, {}).as_event()) or tool.effect
    return tool.effect


def _verdict(tool: Tool, effect: Effect | None, policy: Policy) -> str:
    """What the gates would do with a call at the start of a run: allow, ask or deny."""
    if is_named(tool.name, policy.settings.rules.deny):
        return "deny"
    if effect:
        permissions = Permissions(policy.settings.mode)
        return by_effect(tool.name, effect, policy, permissions).action
    if tool.question:
        return "ask"
    return "allow"


def misspelt_tools(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """Warn of tool names in the settings that look like typos.

    An unknown name may be another agent's tool, so only one that is nearly right is reported.
    """
    rules = setup.settings.rules
    mentioned = [*rules.deny, *rules.ask, *rules.allow, *setup.settings.disallowed_tools]
    for bound_tools in setup.vault.bindings.values():
        mentioned += bound_tools
    known = [short_name(name) for name in toolbox.tools]
    for name in mentioned:
        if any(is_named(tool, (name,)) for tool in toolbox.tools):
            continue
        close = get_close_matches(name, known, n=1, cutoff=0.75)
        if close:
            yield Finding("warning", f"'{name}' names no tool. Did you mean '{close[0]}'?")


def withheld_tools(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """Account for the tools that the settings keep from the model."""
    by_reason: dict[str, list[str]] = {}
    for tool in toolbox.withheld:
        if tool.question and setup.settings.mode == "autonomous":
            reason = "autonomous mode has nobody to ask"
        else:
            reason = "disallowed_tools names them"
        by_reason.setdefault(reason, []).append(short_name(tool.name))
    for reason, names in by_reason.items():
        yield Finding("ok", f"Not offered, since {reason}: {', '.join(dict.fromkeys(names))}.")
