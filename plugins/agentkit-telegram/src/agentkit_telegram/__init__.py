"""Talk to an agent, and answer the project's parked runs, in Telegram."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_commands() -> list[Command]:
    help = "Serve an agent as a Telegram bot."
    return [Command("telegram", help, "agentkit_telegram.command:telegram")]
