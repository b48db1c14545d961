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

    return replace(tool, run=run, schema=tool.schema or {"type": "object"})
