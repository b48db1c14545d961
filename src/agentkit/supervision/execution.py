"""Running one of the host's tools: secrets go in, and none comes out."""

import re
from dataclasses import replace

from agentkit.asking import Answer
from agentkit.errors import RefusedError, describe
from agentkit.gates.policy import Call, short_name
from agentkit.project.secrets.scrub import map_strings
from agentkit.spec.tools import Output
from agentkit.supervision.state import RunState
from agentkit.toolbox.tool import Tool

MAX_RESULT_CHARACTERS = 60_000


async def run_tool(tool: Tool, call: Call, answer: Answer | None, state: RunState) -> Output:
    """Run a tool with its secrets filled in, and return its scrubbed output.

    Raises only `RefusedError`. Any other failure becomes an error output for the model.
    """
    assert tool.run
    try:
        vault = state.setup.vault
        # The gate has checked that each placeholder is bound to this tool.
        arguments = map_strings(call.arguments, lambda text: vault.fill(text, tool.name))
        output = await tool.run(arguments, answer)
    except RefusedError:
        raise
    except (Exception, SystemExit) as error:
        state.record_fault(f"The tool {short_name(call.tool)}", error)
        output = Output(describe(error), is_error=True)
    text = state.scrub(output.text).encode(errors="replace").decode()
    return replace(output, text=_capped(text, call, state))


def _capped(text: str, call: Call, state: RunState) -> str:
    """Cut a long result short, and save the whole of it where the model may read it."""
    if len(text) <= MAX_RESULT_CHARACTERS:
        return text
    safe_id = re.sub(r"[^A-Za-z0-9]", "", call.id)
    path = state.setup.agent.run.files / f"result-{safe_id}.txt"
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    rest = len(text) - MAX_RESULT_CHARACTERS
    return f"{text[:MAX_RESULT_CHARACTERS]}\n\n({rest} more characters. All of it is in {path})"
