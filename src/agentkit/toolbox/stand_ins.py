"""What a rehearsal puts in the place of a tool. The gate judges its calls as the real one's."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from agentkit.asking import Answer
from agentkit.errors import UsageError, nearest
from agentkit.gates.policy import RESULT_TOOL, short_name
from agentkit.spec.results import as_output
from agentkit.spec.tools import Output
from agentkit.toolbox.methods import run_function
from agentkit.toolbox.tool import Arguments, Tool, tools_named

_IRREPLACEABLE = ("Agent", RESULT_TOOL)
# The engine describes its own tools, so a real model must be told how to call their stand-ins.
_WEB_TOOLS = {
    "WebFetch": ("Read the page at `url`, and answer `prompt` from it.", ("url", "prompt")),
    "WebSearch": ("Search the web.", ("query",)),
}


def with_stand_ins(
    tools: Mapping[str, Tool], stand_ins: Mapping[str, object], *, is_complete: bool
) -> dict[str, Tool]:
    """The tools, with those that are named replaced.

    If no more are to come, a name that matches none raises: a real tool would run by a slip.
    """
    replaced = dict(tools)
    for name, stand_in in stand_ins.items():
        found = tools_named(name, tools)
        if name in _IRREPLACEABLE:
            raise UsageError(f"tools: {name} cannot have a stand-in. The script says what it does.")
        if is_complete and not found:
            hint = nearest(name, map(short_name, tools))
            raise UsageError(f"tools: '{name}' is not one of this agent's tools. {hint}")
        for tool in found:
            replaced[tool.name] = _standing_in_for(tool, stand_in)
    return replaced


def _standing_in_for(tool: Tool, stand_in: object) -> Tool:
    """A function is called with the arguments that the tool would get. Any other is the result."""

    async def run(arguments: Arguments, _answer: Answer | None) -> Output:
        if not callable(stand_in):
            return as_output(stand_in)
        parsed = tool.validate(arguments)
        values = parsed if isinstance(parsed, dict) else arguments
        return await run_function(partial(stand_in, **values))

    if tool.name in _WEB_TOOLS:
        description, parameters = _WEB_TOOLS[tool.name]
        properties = {name: {"type": "string"} for name in parameters}
        schema = {"type": "object", "properties": properties}
        return replace(tool, run=run, description=description, schema=schema)
    return replace(tool, run=run, schema=tool.schema or {"type": "object"})
