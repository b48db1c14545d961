"""The one submission that needs no yes: the password, on the configured login page."""

from agentkit.events import ToolCall, ToolResult
from agentkit_browser.policy import TOOLS, effect, types_password


class Login:
    """Tells the login from other forms that take a password, such as "Delete my account"."""

    def __init__(self, page: str) -> None:
        self._page = page
        self._opening: str | None = None
        self._attempt: str | None = None
        self._is_open = False

    def is_made_by(self, call: ToolCall) -> bool:
        return self._is_open and call.id == self._attempt

    def note_call(self, call: ToolCall) -> None:
        """For each call as it is judged. Events come later, which could be too late to close."""
        if call.id == self._attempt or not _may_leave_the_page(call):
            return
        if self._attempt is None and types_password(call):
            self._attempt = call.id
        else:
            self._is_open = False
            self._opening = call.id if call.arguments.get("url") == self._page else None

    def note_result(self, result: ToolResult) -> None:
        if result.id == self._opening:
            self._is_open = result.status == "ok"


def _may_leave_the_page(call: ToolCall) -> bool:
    if call.tool in ("browser_navigate", "browser_tabs", "request_manual_step"):
        return True
    return call.tool in TOOLS and effect(call) == "external"
