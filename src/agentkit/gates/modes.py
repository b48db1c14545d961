"""The mode table, and the rules that override it."""

from agentkit.gates.paths import written_path
from agentkit.gates.policy import TYPED_PREFIX, Call, Permissions, Policy, Verdict, is_named
from agentkit.spec.settings import Mode
from agentkit.spec.tools import Effect

_RUN = Verdict("allow", by="mode")
_ASK = Verdict("ask")
_ASK_ONCE = Verdict("ask", repeatable=True)
_PLANNING = Verdict(
    "deny", "This is plan mode: look, change nothing, and then call present_plan.", by="mode"
)
_UNATTENDED = Verdict(
    "deny",
    "A destructive call needs a person, and autonomous mode has none. Say what you left undone.",
    unasked=True,
    by="mode",
)

TABLE: dict[Effect, dict[Mode, Verdict]] = {
    "read": {"plan": _RUN, "interactive": _ASK, "guided": _RUN, "autonomous": _RUN},
    "write": {"plan": _PLANNING, "interactive": _ASK, "guided": _RUN, "autonomous": _RUN},
    "external": {"plan": _PLANNING, "interactive": _ASK, "guided": _ASK_ONCE, "autonomous": _RUN},
    "destructive": {
        "plan": _PLANNING,
        "interactive": _ASK,
        "guided": _ASK,
        "autonomous": _UNATTENDED,
    },
}


def by_mode(call: Call, policy: Policy, permissions: Permissions) -> Verdict:
    """The verdict on a call that no limit refused. Plan mode may still write `plan_files`."""
    declared = policy.effects[call.tool]
    if declared is None:
        return _RUN
    effect = policy.effect_of(call.as_event()) or declared
    verdict = by_effect(call.tool, effect, policy, permissions)
    if verdict is _PLANNING:
        path = written_path(call, policy.files)
        if path and path in policy.plan_files:
            return _RUN
    if verdict.repeatable and call.id.startswith(TYPED_PREFIX):
        return _ASK  # A lasting yes to their own command would cover the model's too.
    return verdict


def by_effect(tool: str, effect: Effect, policy: Policy, permissions: Permissions) -> Verdict:
    """The verdict on a tool whatever its arguments. No rule overrides plan mode's refusal."""
    verdict = TABLE[effect][permissions.mode]
    if verdict is _PLANNING:
        return verdict
    rules = policy.settings.rules
    if is_named(tool, rules.ask):
        return _ASK
    if is_named(tool, rules.allow):
        return Verdict("allow", by="rule")
    if verdict.repeatable and tool in permissions.approved:
        return Verdict("allow", by="earlier_yes")
    return verdict
