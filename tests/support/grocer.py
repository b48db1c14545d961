"""An agent whose tool has defaults that a test can change, and a validator beyond its schema."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from agentkit import AgentSpec, hookimpl, tool


def in_season(item):
    if item == "snow":
        raise ValueError("it is out of season")
    return item


def grocer(default_units=1, default_express=False):
    class Delivery(BaseModel):
        to: str
        express: bool = default_express

    class Grocer(AgentSpec):
        name = "grocer"
        prompt = "You buy groceries."

        @tool(label="Order {units} of {item}")
        def order(
            self,
            item: Annotated[str, AfterValidator(in_season)],
            units: Annotated[int, Field(gt=0)] = default_units,
            delivery: Delivery | None = None,
        ) -> str:
            with (self.settings.project / "ledger").open("a") as file:
                print(units, item, file=file)
            return "Ordered."

        def guard(self, call):
            return "No gin here." if call.arguments.get("item") == "gin" else None

    return Grocer


@hookimpl
def agentkit_agents():
    return [grocer()]
