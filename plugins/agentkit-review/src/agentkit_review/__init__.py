"""A code reviewer for agentkit."""

from typing import TYPE_CHECKING

from agentkit import Command, hookimpl

if TYPE_CHECKING:
    from agentkit_review.agent import Reviewer
    from agentkit_review.report import Review

__all__ = ["Review", "Reviewer"]


@hookimpl
def agentkit_agents() -> "list[type[Reviewer]]":
    from agentkit_review.agent import Reviewer

    return [Reviewer]


@hookimpl
def agentkit_commands() -> list[Command]:
    help = "Review a change, and fail on what is found."
    return [Command("review", help, "agentkit_review.ci.command:review")]


def __getattr__(name: str) -> object:
    """Load the agent only when it is wanted: every `agentkit` command imports this module."""
    if name == "Reviewer":
        return agentkit_agents()[0]
    if name == "Review":
        from agentkit_review.report import Review

        return Review
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
