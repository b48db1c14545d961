"""Gates that can only refuse. No mode, rule or answer overrides them."""

import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from agentkit.gates.policy import Call, Policy, Verdict, deny, short_name
from agentkit.gates.rules import Matcher
from agentkit.project.secrets.vault import PLACEHOLDER
from agentkit.spec.config import mask
from agentkit.spec.rules import as_toml, is_for_every_call
from agentkit.spec.settings import in_domains


def granted_tools(call: Call, policy: Policy) -> Verdict | None:
    """Refuse a tool that the calling agent or subagent was not given."""
    granted = policy.granted.get(call.subagent, frozenset())
    if call.tool in granted:
        return None
    yours = _list_tools(granted) or "none"
    return deny(f"{short_name(call.tool)} is not one of your tools. Yours are: {yours}.")


def deny_rules(call: Call, policy: Policy) -> Verdict | None:
    """Refuse a call that `rules.deny` covers."""
    entry = Matcher(call, policy).limiting(policy.settings.rules.deny)
    if entry is None:
        return None
    if is_for_every_call(entry):
        return deny(f"The project's rules forbid {short_name(call.tool)}. Go on without it.")
    return deny(f"The project's rules forbid this call: {as_toml(entry)}. Go on without it.")


def declared_subagents(call: Call, policy: Policy) -> Verdict | None:
    """Refuse to start a subagent that the session does not declare."""
    if call.tool != "Agent":
        return None
    declared = [name for name in policy.granted if name]
    if call.arguments.get("subagent_type") not in declared:
        return deny(f"There is no such subagent. You may use: {', '.join(declared)}.")
    return None


def web_domains(call: Call, policy: Policy) -> Verdict | None:
    """Refuse to fetch an address outside `web_domains`, if that is set."""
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
    """Refuse to hand a secret to a tool that it is not bound to, or to write or send its mask."""
    text = json.dumps(call.arguments, ensure_ascii=False)
    for name in PLACEHOLDER.findall(text):
        bound_tools = policy.secrets.get(name, ())
        if call.tool not in bound_tools:
            tools = _list_tools(bound_tools) or "no tool"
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
    """Refuse a call for which an agent's or an extension's `guard` gives a reason, even ""."""
    for guard in policy.guards:
        reason = guard(call.as_event())
        if reason is not None:
            return deny(str(reason) or "The agent refused this call.")
    return None


def _list_tools(tools: Iterable[str]) -> str:
    return ", ".join(sorted(map(short_name, tools)))
