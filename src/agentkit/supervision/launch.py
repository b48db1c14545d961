"""What the engine is started with. All of it reaches the model, so all of it is scrubbed."""

from dataclasses import replace

from agentkit.engine.contract import Launch, ToolDefinition
from agentkit.supervision.state import RunState
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.builtin import RESULT_TOOL

_SCHEMA_KEYS = frozenset({"type", "$ref"})


def plan_launch(
    state: RunState, toolbox: Toolbox, budget: float | None, replay: str | None
) -> Launch:
    scrub, tools = state.scrub, toolbox.tools.values()
    definitions = [
        ToolDefinition(
            t.name, scrub(t.description), scrub.data(t.schema, _SCHEMA_KEYS), t.effect == "read"
        )
        for t in tools
        if t.run
    ]
    return Launch(
        setup=state.setup,
        scrub=scrub,
        folder=state.folder,
        conversation=state.record.conversation,
        prompt=scrub(state.setup.prompt) + _placeholders(toolbox),
        engine_tools=[t.name for t in tools if not t.run and t.name != RESULT_TOOL],
        definitions=definitions,
        subagents=[replace(s, prompt=scrub(str(s.prompt))) for s in toolbox.subagents],
        schema=toolbox.schema,
        budget=budget,
        replay=replay,
    )


def _placeholders(toolbox: Toolbox) -> str:
    usable = "; ".join(
        f"{{{{secret:{name}}}}} in {', '.join(sorted(tools))}"
        for name, tools in toolbox.policy.secrets.items()
        if tools
    )
    return f"\n\nYou can pass on secrets without seeing them. Write {usable}." if usable else ""
