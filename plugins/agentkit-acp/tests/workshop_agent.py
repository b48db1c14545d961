"""The agent that the tests serve."""

import subprocess
import sys

from agentkit import AgentSpec, Subagent, hookimpl, tool
from agentkit.extending import Extension, SlashCommand


class Workshop(AgentSpec):
    name = "workshop"
    prompt = "You run a workshop."
    builtin_tools = ("Read", "Write", "Edit", "TodoWrite")
    writable_dirs = (".",)
    extensions = ("workshop-signs",)
    subagents = (
        Subagent("buyer", description="Buys things.", prompt="You buy things.", tools=("order",)),
    )

    @tool(label="Order stock")
    def order(self, item: str, units: int = 1) -> str:
        """Order an item."""
        with (self.settings.project / "orders.txt").open("a") as file:
            print(item, file=file)
        return "Ordered."

    @tool(effect="read")
    def shout(self) -> str:
        """Make a noise."""
        print("noise from the tool", flush=True)
        print("noise past sys.stdout", file=sys.__stdout__, flush=True)
        subprocess.run("echo noise from its child; cat", shell=True, check=True)
        return "Shouted."


class Signs(Extension):
    def commands(self):
        async def hours(arguments):
            return f"Open from nine on {arguments}."

        return [SlashCommand("hours", "Show the opening hours", hours, is_prompt=False)]


@hookimpl
def agentkit_agents():
    return [Workshop]


@hookimpl
def agentkit_extensions():
    return {"workshop-signs": Signs}
