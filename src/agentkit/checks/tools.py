"""What `check` says of an agent's tools: what each may do, and why any is not offered."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches

from agentkit.gates.limits import deny_rules
from agentkit.gates.modes import by_effect
from agentkit.gates.policy import Call, Permissions, Policy, is_named, short_name
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.spec.rules import Rules, is_for_every_call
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
    full_name: str
    """As the model sees it. Two servers may share the short one."""


def tool_report(tool: Tool, toolbox: Toolbox) -> ToolReport:
    owners = []
    for owner, tools in toolbox.policy.granted.items():
        if tool.name in tools:
            owners.append(owner)
    # The owner None is the agent itself.
    only_for = None if None in owners else ", ".join(map(str, owners))
    policy = toolbox.policy.of(only_for)
    effect = _usual_effect(tool, policy)
    verdict = _verdict(tool, effect, policy)
    return ToolReport(
        short_name(tool.name), effect, verdict, only_for, tool.is_untrusted, tool.name
    )


def _usual_effect(tool: Tool, policy: Policy) -> Effect | None:
    """The declared one, unless the agent gives a built-in tool another whatever its arguments."""
    if tool.effect and tool.is_builtin:
        with suppress(Exception):
            return policy.effect_of(Call("", tool.name, {}).as_event()) or tool.effect
    return tool.effect


def _verdict(tool: Tool, effect: Effect | None, policy: Policy) -> str:
    """What the gates would do at the start of a run, with a call that no narrower rule covers."""
    general = {}
    for key, entries in policy.settings.rules:
        general[key] = [entry for entry in entries if is_for_every_call(entry)]
    settings = policy.settings.model_copy(update={"rules": Rules.model_validate(general)})
    policy = replace(policy, settings=settings)
    call = Call("", tool.name, {})
    if deny_rules(call, policy):
        return "deny"
    if effect:
        return by_effect(call, effect, policy, Permissions(settings.mode)).action
    if tool.question:
        return "ask"
    return "allow"


def misspelt_tools(setup: Setup, toolbox: Toolbox) -> Iterator[Finding]:
    """Warn of tool names in the settings that look like typos.

    An unknown name may be another agent's tool, so only one that is nearly right is reported.
    """
    mentioned = list(setup.settings.disallowed_tools)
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
