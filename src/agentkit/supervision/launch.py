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
        instructions = servers.instructions_for(subagent.tools, is_main=False)
        prompt = "\n\n".join([scrub(str(subagent.prompt)), *instructions.values()])
        subagents.append(replace(subagent, prompt=prompt))
    return Launch(
        setup=state.setup,
        scrub=scrub,
        folder=state.folder,
        conversation=state.record.conversation,
        prompt=scrub(state.setup.prompt) + _placeholders(toolbox),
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


def _placeholders(toolbox: Toolbox) -> str:
    """The end of the prompt, which says which secrets the model may pass to which tools."""
    usable = []
    for name, tools in toolbox.policy.secrets.items():
        if tools:
            usable.append(f"{{{{secret:{name}}}}} in {', '.join(sorted(tools))}")
    if not usable:
        return ""
    return f"\n\nYou can pass on secrets without seeing them. Write {'; '.join(usable)}."
