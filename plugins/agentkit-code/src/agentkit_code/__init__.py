"""A coding agent for agentkit."""

from typing import TYPE_CHECKING

from agentkit import hookimpl

if TYPE_CHECKING:
    from agentkit_code.agent import Coder

__all__ = ["Coder"]


@hookimpl
def agentkit_agents() -> "list[type[Coder]]":
    from agentkit_code.agent import Coder

    return [Coder]


def __getattr__(name: str) -> object:
    """Load the agent only when it is wanted: every `agentkit` command imports this module."""
    if name == "Coder":
        return agentkit_agents()[0]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
