"""A browser agent for agentkit."""

from typing import TYPE_CHECKING

from agentkit import hookimpl

if TYPE_CHECKING:
    from agentkit_browser.agent import Browser

__all__ = ["Browser"]


@hookimpl
def agentkit_agents() -> "list[type[Browser]]":
    from agentkit_browser.agent import Browser

    return [Browser]


def __getattr__(name: str) -> object:
    """Load the agent only when it is wanted: every `agentkit` command imports this module."""
    if name == "Browser":
        return agentkit_agents()[0]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
