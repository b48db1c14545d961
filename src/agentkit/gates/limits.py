"""Gates that can only refuse. No mode, rule or answer overrides them."""

import json
import re
from urllib.parse import urlsplit

from agentkit.gates.policy import Call, Policy, Verdict, deny, is_named, short_name
from agentkit.project.secrets.vault import PLACEHOLDER
from agentkit.spec.config import mask
from agentkit.spec.settings import in_domains


def granted_tools(call: Call, policy: Policy) -> Verdict | None:
    granted = policy.granted.get(call.subagent, frozenset())
    if call.tool in granted:
        return None
    yours = ", ".join(sorted(map(short_name, granted))) or "none"
    return deny(f"{short_name(call.tool)} is not one of your tools. Yours are: {yours}.")


def deny_rules(call: Call, policy: Policy) -> Verdict | None:
    if is_named(call.tool, policy.settings.rules.deny):
        return deny(f"The project's rules forbid {short_name(call.tool)}. Go on without it.")
    return None


def declared_subagents(call: Call, policy: Policy) -> Verdict | None:
    if call.tool != "Agent":
        return None
    declared = [name for name in policy.granted if name]
    if call.arguments.get("subagent_type") not in declared:
        return deny(f"There is no such subagent. You may use: {', '.join(declared)}.")
    return None


def web_domains(call: Call, policy: Policy) -> Verdict | None:
    domains = policy.settings.web_domains
    if call.tool != "WebFetch" or domains is None:
        return None
    address = urlsplit(str(call.arguments.get("url", "")))
    # Parsers disagree about backslashes and user names in an address, so only plain ones pass.
    is_plain = re.fullmatch(r"[A-Za-z0-9.-]+(:\d+)?", address.netloc)
    if is_plain and in_domains(address.hostname or "", domains):
        return None
    return deny(f"You may fetch only from: {', '.join(domains) or 'no domain'}.")


def secret_use(call: Call, policy: Policy) -> Verdict | None:
    text = json.dumps(call.arguments, ensure_ascii=False)
    for name in PLACEHOLDER.findall(text):
        if call.tool not in policy.secrets.get(name, ()):
            tools = ", ".join(sorted(map(short_name, policy.secrets.get(name, ())))) or "no tool"
            return deny(f"The secret '{name}' may be given to {tools}.")
    if policy.effects[call.tool] not in ("read", None):
        for name in policy.secrets:
            if mask(name) in text:
                return deny(
                    f"{mask(name)} only stands for a value that you cannot see, and must not be "
                    "written or sent in its place. To change a file, Edit the text around it."
                )
    return None


def agent_guard(call: Call, policy: Policy) -> Verdict | None:
    reason = policy.guard(call.as_event())
    return None if reason is None else deny(str(reason) or "The agent refused this call.")
