"""The agent that the speed benchmark runs: rivals/tools.py as a plugin, with a secret to scrub."""

from agentkit import AgentSpec, Config, Secret, hookimpl, tool


class CounterConfig(Config):
    token: Secret = Secret("s3cret/tok+en")


class Counter(AgentSpec[CounterConfig]):
    name = "counter"
    prompt = "Count."

    @tool(effect="read")
    async def stock(self, item: str) -> str:
        """Count the units on the shelf."""
        return f"12 of {item}"


@hookimpl
def agentkit_agents():
    return [Counter]
