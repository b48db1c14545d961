"""Which of the server's calls may be made, and which of those need approval."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from agentkit import Effect
from agentkit.events import ToolCall
from agentkit_browser.origins import Origin, origin_of

# The tools that are offered, each with the arguments that it keeps. Among those dropped are
# `filename`, which writes into the project, and `element`, the model's own word for a target.
TOOLS: Mapping[str, Sequence[str]] = MappingProxyType(
    {
        "browser_navigate": ("url",),
        "browser_snapshot": ("depth",),
        "browser_wait_for": ("time",),
        "browser_tabs": ("action", "index"),
        "browser_type": ("target", "text", "submit"),
        "browser_click": ("target",),
        "browser_select_option": ("target", "values"),
        "browser_press_key": ("key",),
        "browser_handle_dialog": ("accept", "promptText"),
    }
)
PASSWORD = "{{secret:password}}"
PASSWORD_FIELD = "input[type=password]:visible"

_READING_TOOLS = ("browser_navigate", "browser_snapshot", "browser_wait_for", "browser_tabs")
_PLACEHOLDER = re.compile(r"\{\{\s*secret:")
_SNAPSHOT_REF = re.compile(r"(f\d+)?e\d+")
_QUOTED = r'"(?:[^"\\]|\\.)+"'
# The browser matches these against the page, so what a person approves is what is acted on.
_NAMED_TARGET = re.compile(rf"(role=[a-z]+(\[name={_QUOTED}\])?|text={_QUOTED})( >> nth=\d+)?")


def effect(call: ToolCall) -> Effect:
    """Classify a call. Only reading and filling in a field need no approval.

    Any click or key may submit a form, whatever it looks like.
    """
    if call.tool in _READING_TOOLS:
        return "read"
    is_filling = call.tool == "browser_type" and call.arguments.get("submit", False) is False
    return "write" if is_filling else "external"


def types_password(call: ToolCall) -> bool:
    """Whether a call types the password, and nothing else, into a password field."""
    return (
        call.tool == "browser_type"
        and call.arguments.get("text") == PASSWORD
        and call.arguments.get("target") == PASSWORD_FIELD
    )


def refusal(call: ToolCall, origins: Sequence[Origin]) -> str | None:
    """Why a call to one of `TOOLS` may not be made."""
    arguments = call.arguments
    if extra := sorted(arguments.keys() - set(TOOLS[call.tool])):
        return f"{call.tool} does not take {', '.join(extra)}."
    if call.tool == "browser_navigate" and origin_of(str(arguments.get("url"))) not in origins:
        return f"You may open only full addresses on: {', '.join(map(str, origins))}."
    if types_password(call):
        return None
    if any(_PLACEHOLDER.search(str(value)) for value in arguments.values()):
        return f"Type the password by itself, as {PASSWORD}, with the target {PASSWORD_FIELD}"
    if "target" in arguments and not _has_valid_target(call):
        return (
            'Name the target as the page does: role=button[name="Send"] or text="Send". '
            "Add ` >> nth=0` to pick the first of several."
        )
    return None


def _has_valid_target(call: ToolCall) -> bool:
    """A target must be named. A ref, such as `e12`, will do only where nobody has to approve it."""
    target = str(call.arguments["target"])
    if _NAMED_TARGET.fullmatch(target):
        return True
    return effect(call) == "write" and _SNAPSHOT_REF.fullmatch(target) is not None
