"""A code reviewer for agentkit."""

from agentkit import hookimpl
from agentkit_review.agent import Reviewer
from agentkit_review.report import Review

__all__ = ["Review", "Reviewer"]


@hookimpl
def agentkit_agents() -> list[type[Reviewer]]:
    return [Reviewer]
