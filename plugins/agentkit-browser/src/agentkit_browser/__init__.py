"""A browser agent for agentkit."""

from agentkit import hookimpl
from agentkit_browser.agent import Browser

__all__ = ["Browser"]


@hookimpl
def agentkit_agents() -> list[type[Browser]]:
    return [Browser]
