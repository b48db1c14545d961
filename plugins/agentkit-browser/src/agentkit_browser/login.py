"""Recognising the one submission that needs no approval: the password, on the login page."""

from agentkit.events import ToolCall, ToolResult
from agentkit_browser.policy import TOOLS, effect, types_password


class LoginTracker:
    """Tells the login from other forms that take a password, such as "Delete my account".

    The login is the session's first use of the password, straight after opening the login page.
    """

    def __init__(self, login_url: str) -> None:
        self._login_url = login_url
        self._navigation_id: str | None = None
        """The call that opens the login page, unless a later one may have left it."""
        self._attempt_id: str | None = None
        """The first call that submitted the password."""
        self._is_on_login_page = False

    def is_login(self, call: ToolCall) -> bool:
        return self._is_on_login_page and call.id == self._attempt_id

    def note_call(self, call: ToolCall) -> None:
        """Track a call as it is judged. Its event could come too late to mark the page as left."""
        if call.id == self._attempt_id or not _may_leave_the_page(call):
            return
        if self._attempt_id is None and types_password(call):
            self._attempt_id = call.id
            return
        self._is_on_login_page = False
        opens_login_page = call.arguments.get("url") == self._login_url
        self._navigation_id = call.id if opens_login_page else None

    def note_result(self, result: ToolResult) -> None:
        """The login page counts as open only once the navigation to it has succeeded."""
        if result.id == self._navigation_id:
            self._is_on_login_page = result.status == "ok"


def _may_leave_the_page(call: ToolCall) -> bool:
    if call.tool in ("browser_navigate", "browser_tabs", "request_manual_step"):
        return True
    return call.tool in TOOLS and effect(call) == "external"
