"""A researcher for agentkit."""

from typing import TYPE_CHECKING

from agentkit import hookimpl

if TYPE_CHECKING:
    from agentkit_research.agent import Researcher

__all__ = ["Researcher"]


@hookimpl
def agentkit_agents() -> "list[type[Researcher]]":
    from agentkit_research.agent import Researcher

    return [Researcher]


@hookimpl
def agentkit_extensions() -> dict[str, str]:
    return {"intake": "agentkit_research.intake:Intake"}


def __getattr__(name: str) -> object:
    """Load the agent only when it is wanted: every `agentkit` command imports this module."""
    if name == "Researcher":
        return agentkit_agents()[0]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
