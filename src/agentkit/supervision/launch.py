"""What the engine is started with. All of it reaches the model, so all of it is scrubbed."""

from dataclasses import replace

from agentkit.engine.contract import Launch, ToolDefinition
from agentkit.gates.policy import RESULT_TOOL, Call
from agentkit.project.secrets.scrub import Scrubber
from agentkit.supervision.servers import Servers
from agentkit.supervision.state import RunState
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.tool import Tool

SCHEMA_KEYS = frozenset({"type", "$ref"})
"""Keys of a JSON Schema whose strings scrubbing must leave whole."""


def plan_launch(
    state: RunState, toolbox: Toolbox, servers: Servers, budget: float | None, replay: Call | None
) -> Launch:
    scrub = state.scrub
    definitions = []
    engine_tools = []
    for tool in toolbox.tools.values():
        if tool.run:
            definitions.append(_definition(tool, scrub))
        elif tool.name != RESULT_TOOL:
            engine_tools.append(tool.name)
    subagents = []
    for subagent in toolbox.subagents:
        # A subagent gets no notes, so the instructions of its servers go in its prompt.
        instructions = servers.instructions_for(subagent.name, toolbox.policy)
        prompt = scrub(str(subagent.prompt)) + _placeholders(toolbox, subagent.name)
        subagents.append(replace(subagent, prompt="\n\n".join([prompt, *instructions.values()])))
    return Launch(
        setup=state.setup,
        scrub=scrub,
        folder=state.folder,
        conversation=state.record.conversation,
        prompt=scrub(state.setup.prompt) + _placeholders(toolbox, None),
        engine_tools=engine_tools,
        definitions=definitions,
        subagents=subagents,
        schema=toolbox.schema,
        budget=budget,
        replay=replay,
        has_coding_preset=state.setup.agent.coding_preset,
    )


def _definition(tool: Tool, scrub: Scrubber) -> ToolDefinition:
    schema = scrub.data(tool.schema, SCHEMA_KEYS)
    return ToolDefinition(tool.name, scrub(tool.description), schema, tool.effect == "read")


def _placeholders(toolbox: Toolbox, subagent: str | None) -> str:
    """The end of a prompt, which says which secrets its reader may pass to which of its tools."""
    usable = []
    for name, bound in toolbox.policy.secrets.items():
        if tools := bound & toolbox.policy.granted[subagent]:
            usable.append(f"{{{{secret:{name}}}}} in {', '.join(sorted(tools))}")
    if not usable:
        return ""
    return f"\n\nYou can pass on secrets without seeing them. Write {'; '.join(usable)}."
