"""A coding agent for agentkit."""

from agentkit import hookimpl
from agentkit_code.agent import Coder

__all__ = ["Coder"]


@hookimpl
def agentkit_agents() -> list[type[Coder]]:
    return [Coder]
