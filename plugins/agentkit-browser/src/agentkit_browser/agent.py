"""The browser agent."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from agentkit import AgentSpec, Effect, Finding, McpServer, Secret
from agentkit.events import Event, ToolCall, ToolResult
from agentkit_browser import policy
from agentkit_browser.config import BrowserConfig
from agentkit_browser.login import Login
from agentkit_browser.server import has_window, playwright_server


class Browser(AgentSpec[BrowserConfig]):
    """Works on a web site for you, and asks before it submits anything."""

    name = "browser"
    prompt = Path("prompt.md")
    extensions = ("sources",)
    # It fetches from any public address, and without the browser's login.
    disallowed_tools = ("download_to_sources",)

    @property
    def secrets(self) -> Mapping[str, Any]:
        if self.config.password is None:
            return {}
        found: dict[str, Any] = {
            "password": {"value": self.config.password, "tools": ["browser_type"]}
        }
        # A snapshot shows a field's value with its white space collapsed. That must be masked too.
        real = self.config.password.get_secret_value()
        if (shown := " ".join(real.split())) != real:
            found["password_as_shown"] = {"value": Secret(shown)}
        return found

    @property
    def manual_intervention(self) -> Mapping[str, str]:  # type: ignore[override]
        return {
            "description": "Have the person do what you cannot: a login, a code or a CAPTCHA. "
            "Say what is needed first.",
            "title": "The site needs you",
            "detail": "Do the step in the browser's window, and leave the window open."
            if has_window(self.config)
            else "The browser has no window. If the step needs one, give up and run again on a "
            "desktop, with headless = false.",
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
        if call.tool in policy.TOOLS and (reason := policy.refusal(call, self.config.origins)):
            return reason
        self._login.note_call(call)
        return None

    def effect_of(self, call: ToolCall) -> Effect | None:
        if call.tool not in policy.TOOLS:
            return None
        return "write" if self._login.is_made_by(call) else policy.effect(call)

    def on_event(self, event: Event) -> None:
        if isinstance(event, ToolResult):
            self._login.note_result(event)

    def check(self) -> Iterator[Finding]:
        if self.config.password is None and not has_window(self.config):
            yield Finding("warning", "With no password and no window, nobody can log in.")

    @cached_property
    def _login(self) -> Login:
        return Login(self.config.login_page)
