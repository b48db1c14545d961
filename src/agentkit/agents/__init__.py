"""The agents that come with the host, registered as any plugin's are."""

from agentkit import AgentSpec, hookimpl
from agentkit.agents.assistant import Assistant


@hookimpl
def agentkit_agents() -> list[type[AgentSpec]]:
    return [Assistant]
