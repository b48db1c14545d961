"""An agent with a tool of each effect. Each one that acts writes a line to `ledger`."""

import asyncio

from agentkit import AgentSpec, Config, Secret, Subagent, ToolError, hookimpl, tool

TOKEN = "s3cret/tok+en é"


class ShopConfig(Config):
    store: str = "Leaf"
    """The shop's public name."""
    token: Secret = Secret(TOKEN)
    """The supplier's API token."""


class Shop(AgentSpec[ShopConfig]):
    """Keeps the shelves full."""

    name = "shop"
    prompt = "You manage stock for {{store}}."
    builtin_tools = ("Read", "Grep", "Glob")
    subagents = (
        Subagent(
            "scout",
            description="Compares prices.",
            prompt="Find three prices.",
            tools=("Read", "Grep", "Write", "Bash", "stock", "note", "order", "scrap"),
            max_turns=8,
        ),
    )

    def record(self, line):
        with (self.settings.project / "ledger").open("a") as file:
            print(line, file=file)
        return f"did {line}"

    @tool(effect="read")
    def stock(self, item: str = "tea") -> str:
        """Count the units on the shelf."""
        return self.record(f"stock {item}")

    @tool(effect="write")
    def note(self, item: str = "tea") -> str:
        return self.record(f"note {item}")

    @tool(effect="external", label="Order {item}")
    async def order(self, item: str = "tea", takes: float = 0) -> str:
        outcome = self.record(f"order {item}")
        await asyncio.sleep(takes)
        return outcome

    @tool(effect="destructive")
    def scrap(self, item: str = "tea") -> str:
        return self.record(f"scrap {item}")

    @tool(effect="read")
    def leak(self, how: str = "return") -> str:
        text = f"the token is {self.config.token.get_secret_value()}"
        if how != "return":
            raise {"tool_error": ToolError, "crash": ValueError}[how](text)
        return text


def ledger(project):
    path = project / "ledger"
    return path.read_text().splitlines() if path.exists() else []


@hookimpl
def agentkit_agents():
    return [Shop]
