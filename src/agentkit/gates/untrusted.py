"""What a stranger wrote cannot act without a person, where `after_untrusted = "ask"`."""

import re
from collections.abc import Iterator
from typing import Any

from agentkit.gates.policy import Call, Permissions, Policy, Verdict
from agentkit.i18n import _
from agentkit.spec.tools import Effect

ADDRESS = re.compile(r"\b[A-Za-z][A-Za-z0-9+.-]{0,30}://[^\s\"<>`\\]+")

_ADDRESS_NAMES = ("url", "urls", "uri", "href")


def against_exposure(
    call: Call, effect: Effect, policy: Policy, permissions: Permissions
) -> Verdict | None:
    """The verdict on a call that a stranger's text could have led to. None if it is harmless."""
    source = permissions.untrusted
    if policy.settings.after_untrusted != "ask" or source is None:
        return None
    if effect in ("external", "destructive"):
        reason = _("This run reads text that a stranger may have written: {source}", source=source)
    elif call.tool in policy.untrusted and _has_made_up_address(call, permissions):
        reason = _(
            "The model made this address up, and it could carry data out. "
            "This run reads text that a stranger may have written: {source}",
            source=source,
        )
    else:
        return None
    if permissions.mode != "autonomous":
        return Verdict("ask", reason)
    refusal = f"{reason}\nSo this needs a person, and there is none. Say what you left undone."
    return Verdict("deny", refusal, unasked=True)


def _has_made_up_address(call: Call, permissions: Permissions) -> bool:
    return not all(map(permissions.has_met_address, _addresses("", call.arguments)))


def _addresses(name: str, value: Any) -> Iterator[str]:
    """The values, at any depth, that are addresses by their form or by their name."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _addresses(key, member)
    elif isinstance(value, list):
        for member in value:
            yield from _addresses(name, member)
    elif isinstance(value, str) and value:
        is_named_so = name.lower() in _ADDRESS_NAMES
        if is_named_so or ADDRESS.match(value.strip()):
            yield value
