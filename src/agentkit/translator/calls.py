"""Tool calls: putting their fragments together, and their names and ids on either side."""

import hashlib
import json
import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from agentkit.translator.chunks import CallFragment, Function

_MAX_NAME_LENGTH = 64


@dataclass
class PendingCall:
    """A call as the server gives it."""

    id: str
    name: str = ""
    pieces: list[str] = field(default_factory=list)
    extra_content: dict[str, Any] | None = None

    @property
    def arguments(self) -> str:
        return "".join(self.pieces)

    @property
    def has_whole_arguments(self) -> bool:
        if not (self.pieces and self.pieces[-1].rstrip().endswith("}")):
            return False
        return parsed_arguments(self.arguments) is not None


class CallCollector:
    """Sorts fragments into calls. An index is not enough: some servers give every call the same."""

    def __init__(self, offered: Collection[str]) -> None:
        self._offered = offered
        self.calls: list[PendingCall] = []
        self._latest: dict[tuple[int | None, str], PendingCall] = {}
        """By index and id. None stands for any index, and an empty text for any id."""

    def add(self, fragment: CallFragment) -> None:
        function = fragment.function or Function()
        name = function.name or ""
        arguments = function.arguments or ""
        if isinstance(arguments, dict):
            arguments = json.dumps(arguments)
        call = self._latest_for(fragment)
        if call is None or self._begins_another(call, fragment.id, name, arguments):
            call = self._begin(fragment)
        if name != call.name:  # Some servers repeat the name in every fragment.
            call.name += name
        if arguments:
            call.pieces.append(arguments)
        call.extra_content = fragment.extra_content or call.extra_content

    def _latest_for(self, fragment: CallFragment) -> PendingCall | None:
        """The latest call with the fragment's index and id, or else with its index."""
        with_same_id = self._latest.get((fragment.index, fragment.id or ""))
        return with_same_id or self._latest.get((fragment.index, ""))

    def _begin(self, fragment: CallFragment) -> PendingCall:
        call = PendingCall(fragment.id or "")
        self.calls.append(call)
        for index in (fragment.index, None):
            self._latest[index, call.id] = call
            self._latest[index, ""] = call
        return call

    def _begins_another(self, call: PendingCall, id: str | None, name: str, arguments: str) -> bool:
        if not (name and call.name):
            return False
        if id and call.id and id != call.id:
            return True
        if name != call.name:  # Unless it is the name itself that comes in pieces.
            return bool(call.pieces) or call.name in self._offered
        # A call that is sent twice must not run twice. Joined, its arguments are refused.
        if not (arguments.lstrip().startswith("{") and call.has_whole_arguments):
            return False
        return not id or parsed_arguments(arguments) != parsed_arguments(call.arguments)


def parsed_arguments(text: str) -> dict[str, Any] | None:
    """None unless the text is a JSON object. Python alone would also take NaN and Infinity."""
    try:
        arguments = json.loads(text)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError):
        return None
    return arguments if isinstance(arguments, dict) else None


def server_name(tool: str) -> str:
    """A tool's name within OpenAI's limit, which is half of Anthropic's."""
    if len(tool) <= _MAX_NAME_LENGTH:
        return tool
    digest = hashlib.sha256(tool.encode()).hexdigest()[:8]
    return f"{tool[:20]}_{digest}_{tool[-34:]}"


def engine_id(server_id: str) -> str:
    """A new id that holds the server's. Each call needs its own, and servers reuse theirs."""
    unique = f"toolu_{secrets.token_hex(8)}"
    if re.fullmatch(r"[A-Za-z0-9_-]{1,64}", server_id):
        return f"{unique}_{server_id}"
    return unique


def server_id(engine_id: str) -> str:
    """The id that the server gave a call, if `engine_id` holds one."""
    return re.sub(r"^toolu_[0-9a-f]{16}_", "", engine_id)
