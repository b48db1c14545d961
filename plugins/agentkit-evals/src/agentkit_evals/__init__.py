"""Evals for agentkit: cases against a real model, with no outside effects."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_commands() -> list[Command]:
    help = "Try an agent on a file of cases, with the real model."
    return [Command("eval", help, "agentkit_evals.command:evaluate")]
