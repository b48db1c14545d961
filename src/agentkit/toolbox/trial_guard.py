"""Refusing, in a trial, each call that could reach beyond its scratch folder."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from agentkit.events import ToolCall
from agentkit.gates.policy import Policy, short_name
from agentkit.project.files.workspace import Trial
from agentkit.toolbox.builtin import FILE_TOOLS
from agentkit.toolbox.tool import Tool, tools_named

_WEB_TOOLS = ("WebFetch", "WebSearch")
_CONFINED_TOOLS = (*FILE_TOOLS, "NotebookEdit", "Bash")
_OUTSIDE_EFFECTS = ("external", "destructive")


def with_trial_guard(
    policy: Policy, tools: Mapping[str, Tool], stand_ins: Collection[str], trial: Trial
) -> Policy:
    """The policy, and each delegate's, with a last guard that refuses those calls."""
    without_stand_ins = {}
    for name, tool in tools.items():
        if name not in stand_ins and short_name(name) not in stand_ins:
            without_stand_ins[name] = tool

    def guarded(one: Policy) -> Policy:
        return replace(one, guards=[*one.guards, _Guard(one, without_stand_ins, trial)])

    for_subagents = {name: guarded(one) for name, one in policy.for_subagents.items()}
    return replace(guarded(policy), for_subagents=for_subagents)


@dataclass(frozen=True)
class _Guard:
    """Judges the calls of the agent, or of one delegate, to the tools that have no stand-in."""

    policy: Policy
    tools: Mapping[str, Tool]
    trial: Trial

    def __call__(self, call: ToolCall) -> str | None:
        # A guard gets the short name, which two servers may share. Both must then be safe.
        for tool in tools_named(call.tool, self.tools):
            if why := self._why_unsafe(tool, call):
                reason = f"Not run: {call.tool} {why}, and has no stand-in in this trial."
                self.trial.blocked[call.id] = reason
                return reason
        return None

    def _why_unsafe(self, tool: Tool, call: ToolCall) -> str | None:
        if tool.effect is None:
            return None
        effect = self.policy.effect_of(call) or tool.effect
        is_listed = bool({tool.name, call.tool} & self.trial.real_tools)
        if tool.name in _CONFINED_TOOLS:
            if tool.effect in _OUTSIDE_EFFECTS:
                return "has a network or no sandbox"
            # The file scope holds these within the scratch folder, whatever their agent calls them.
            if effect in _OUTSIDE_EFFECTS and not is_listed:
                return f"is {effect}"
            return None
        if effect in _OUTSIDE_EFFECTS:
            return f"is {effect}"
        if is_listed:
            return None
        if effect == "write":
            return "may write anywhere"
        if tool.name in _WEB_TOOLS:
            return "reads the web"
        return None
