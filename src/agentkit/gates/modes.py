"""The mode table, and the rules that override it."""

from dataclasses import replace

from agentkit.gates.paths import written_path
from agentkit.gates.policy import TYPED_PREFIX, Call, Permissions, Policy, Verdict
from agentkit.gates.rules import Matcher
from agentkit.gates.untrusted import against_exposure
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


def effect_of(call: Call, policy: Policy) -> Effect | None:
    """The effect of this very call. None for a tool that only talks to the person."""
    declared = policy.effects[call.tool]
    if declared is None:
        return None
    return policy.effect_of(call.as_event()) or declared


def by_mode(call: Call, policy: Policy, permissions: Permissions) -> Verdict:
    """The verdict on a call that no limit refused. Plan mode may still write `plan_files`."""
    effect = effect_of(call, policy)
    if effect is None:
        return _RUN
    verdict = by_effect(call, effect, policy, permissions)
    if verdict is _PLANNING:
        path = written_path(call, policy.files)
        if path and path in policy.plan_files:
            verdict = _RUN
    if verdict.repeatable and call.id.startswith(TYPED_PREFIX):
        verdict = _ASK  # A lasting yes to their own command would cover the model's too.
    return replace(verdict, effect=effect)


def by_effect(call: Call, effect: Effect, policy: Policy, permissions: Permissions) -> Verdict:
    """The mode table's verdict, as the rules and the run's past change it.

    Nothing overrides plan mode's refusal.
    """
    usual = TABLE[effect][permissions.mode]
    if usual is _PLANNING:
        return usual
    rules = policy.settings.rules
    matcher = Matcher(call, policy)
    exposed = against_exposure(call, effect, policy, permissions)
    if matcher.limiting(rules.ask) is not None:
        return exposed or _ASK

    with_a_count = None
    for rule in matcher.allowing(rules.allow):
        if exposed and not rule.after_untrusted:
            continue
        if rule.times is None:
            return Verdict("allow", by="rule")
        if with_a_count is None and permissions.rule_uses.get(rule.key, 0) < rule.times:
            with_a_count = Verdict("allow", by="rule", counted=rule.key)
    if exposed:
        return with_a_count or exposed

    if usual.action == "allow":
        return usual
    is_approved = call.tool in permissions.approved
    if usual.repeatable and (is_approved or any(matcher.allowing(permissions.approved_rules))):
        return Verdict("allow", by="earlier_yes")
    return with_a_count or usual
