"""A researcher for agentkit."""

from agentkit import hookimpl
from agentkit_research.agent import Researcher

__all__ = ["Researcher"]


@hookimpl
def agentkit_agents() -> list[type[Researcher]]:
    return [Researcher]


@hookimpl
def agentkit_extensions() -> dict[str, str]:
    return {"intake": "agentkit_research.intake:Intake"}
