"""Running a call through every gate, in order."""

from agentkit.errors import describe
from agentkit.gates import limits, paths
from agentkit.gates.modes import by_mode
from agentkit.gates.policy import Call, Permissions, Policy, Verdict

_LIMITS = (
    limits.granted_tools,
    limits.deny_rules,
    limits.declared_subagents,
    paths.file_scope,
    limits.web_domains,
    limits.secret_use,
    limits.agent_guard,
)


def judge(call: Call, policy: Policy, permissions: Permissions) -> Verdict:
    """The first refusal, or else what the mode says. A gate that raises refuses."""
    policy = policy.of(call.subagent)
    try:
        for gate in _LIMITS:
            if refusal := gate(call, policy):
                return refusal
        return by_mode(call, policy, permissions)
    except (Exception, SystemExit) as error:
        reason = f"A check on this call failed, so it was refused: {describe(error)}"
        return Verdict("deny", reason, fault=error)
