"""The agents that come with the host, registered as any plugin's are."""

from agentkit import hookimpl


@hookimpl
def agentkit_agents() -> list[type]:
    from agentkit.agents.assistant import Assistant  # Late, so that `--help` need not load it.

    return [Assistant]
