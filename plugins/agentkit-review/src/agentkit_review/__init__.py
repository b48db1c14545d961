"""A code reviewer for agentkit."""

from agentkit import Command, hookimpl
from agentkit_review.agent import Reviewer
from agentkit_review.report import Review

__all__ = ["Review", "Reviewer"]


@hookimpl
def agentkit_agents() -> list[type[Reviewer]]:
    return [Reviewer]


@hookimpl
def agentkit_commands() -> list[Command]:
    help = "Review a change, and fail on what is found."
    return [Command("review", help, "agentkit_review.ci.command:review")]
