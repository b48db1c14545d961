"""Use an agent from an editor, over the Agent Client Protocol."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_commands() -> list[Command]:
    return [Command("acp", "Serve an agent to an editor.", "agentkit_acp.command:acp")]
