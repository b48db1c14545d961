"""The extensions that come with the host, written and registered as any plugin's are."""

from agentkit import Command, hookimpl


@hookimpl
def agentkit_extensions() -> dict[str, str]:
    """Each extension's import path, so that only those in use are imported."""
    names = ("awareness", "clock", "knowledge", "memory", "skills", "sources")
    return {name: f"{__name__}.{name}:{name.title()}" for name in names}


@hookimpl
def agentkit_commands() -> list[Command]:
    target = f"{__name__}.knowledge.command:app"
    return [Command("knowledge", "Look at what an agent has learnt.", target)]
