"""The browser agent."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from agentkit import AgentSpec, Effect, Finding, McpServer, Secret
from agentkit.events import Event, ToolCall, ToolResult
from agentkit_browser import policy
from agentkit_browser.config import BrowserConfig
from agentkit_browser.login import LoginTracker
from agentkit_browser.server import has_window, playwright_server


class Browser(AgentSpec[BrowserConfig]):
    """Works on a web site for you, and asks before it submits anything."""

    name = "browser"
    prompt = Path("prompt.md")
    extensions = ("sources",)
    # That tool fetches from any public address, and without the browser's login.
    disallowed_tools = ("download_to_sources",)

    @property
    def secrets(self) -> Mapping[str, Any]:
        if self.config.password is None:
            return {}
        secrets: dict[str, Any] = {
            "password": {"value": self.config.password, "tools": ["browser_type"]}
        }
        # A snapshot shows a field's value with its white space collapsed. That must be masked too.
        password = self.config.password.get_secret_value()
        collapsed = " ".join(password.split())
        if collapsed != password:
            secrets["password_as_shown"] = {"value": Secret(collapsed)}
        return secrets

    @property
    def manual_intervention(self) -> Mapping[str, str]:  # type: ignore[override]
        if has_window(self.config):
            detail = "Do the step in the browser's window, and leave the window open."
        else:
            detail = (
                "The browser has no window. If the step needs one, give up and run again on a "
                "desktop, with headless = false."
            )
        return {
            "description": "Have the person do what you cannot: a login, a code or a CAPTCHA. "
            "Say what is needed first.",
            "title": "The site needs you",
            "detail": detail,
        }

    def system_prompt(self) -> str:
        config = self.config
        login = "You have no password. If the site needs a login, call request_manual_step."
        if config.password is not None:
            login = (
                f"To log in, open exactly {config.login_page} and type the user name, "
                f"`{config.username}`. Then call browser_type with the target "
                f"`{policy.PASSWORD_FIELD}`, the text `{policy.PASSWORD}` and submit true. The "
                "real password is filled in for you. If that fails, do not try again: call "
                "request_manual_step."
            )
        return f"{super().system_prompt()}\n\n{login}"

    def mcp_servers(self) -> Mapping[str, McpServer]:
        downloads = self.run.files / "downloads"
        return {"playwright": playwright_server(self.config, self.settings.project, downloads)}

    def guard(self, call: ToolCall) -> str | None:
        if call.tool in policy.TOOLS:
            reason = policy.refusal(call, self.config.origins)
            if reason:
                return reason
        self._login.note_call(call)
        return None

    def effect_of(self, call: ToolCall) -> Effect | None:
        if call.tool not in policy.TOOLS:
            return None
        if self._login.is_login(call):
            return "write"
        return policy.effect(call)

    def on_event(self, event: Event) -> None:
        if isinstance(event, ToolResult):
            self._login.note_result(event)

    def check(self) -> Iterator[Finding]:
        if self.config.password is None and not has_window(self.config):
            yield Finding("warning", "With no password and no window, nobody can log in.")

    @cached_property
    def _login(self) -> LoginTracker:
        return LoginTracker(self.config.login_page)
