"""The agent's settings."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from agentkit import Config, Secret
from agentkit_browser.origins import Origin, origin_of


def _check_address(address: str) -> str:
    if origin_of(address) is None:
        raise ValueError("write it as https://example.com, in ASCII and with no user name")
    return address


_Address = Annotated[str, AfterValidator(_check_address)]


class BrowserConfig(Config):
    """The table `[agents.browser.config]`. The wizard asks each field's docstring."""

    site: _Address
    """What is the site's address?"""
    login_url: _Address | None = None
    """What is the login page's address, if it is not the same?"""
    username: str = ""
    """What is your user name there?"""
    password: Secret | None = None
    """What is your password there?"""
    other_origins: tuple[_Address, ...] = ()
    """Which other origins does the site need, such as for its scripts or its sign-on?"""
    headless: bool | None = None
    """Hide the browser's window? By default it is shown if there is a display."""
    chromium: Path | None = None
    """Where is Chromium, if it is not on PATH?"""
    server: Path | None = None
    """Where is playwright-mcp, if it is not on PATH?"""

    @property
    def login_page(self) -> str:
        return self.login_url or self.site

    @property
    def origins(self) -> list[Origin]:
        """The origins that the browser may reach."""
        origins = []
        for address in (self.site, *self.other_origins):
            if origin := origin_of(address):
                origins.append(origin)
        return origins

    @model_validator(mode="after")
    def _need_a_reachable_login(self) -> Self:
        if origin_of(self.login_page) not in self.origins:
            raise ValueError("login_url is not on the site. Add its origin to other_origins")
        return self
