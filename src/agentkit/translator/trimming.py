"""Making the engine's request fit a small server, which may read only 20 tokens a second.

The result depends on nothing but the request, so a server's cache of the last one stays good.
"""

import copy
import re
from dataclasses import dataclass
from typing import Any

from agentkit.messages_api import blocks_of
from agentkit.spec.schemas import subschemas

Json = dict[str, Any]


@dataclass(frozen=True)
class _Brief:
    """A shorter description of one of the engine's tools."""

    description: str
    left_out: tuple[str, ...] = ()
    """Parameters that others can stand in for, or that the host would ignore."""


_BRIEFS = {
    "Read": _Brief(
        "Read a file. Its path may start at the working directory. offset and limit count lines. "
        'pages is for a PDF, as "1-5".',
        ("allow_large",),
    ),
    "Grep": _Brief(
        'Search for a regular expression. Only output_mode "content" shows the lines.',
        ("-A", "-B", "-C", "-n", "-o", "type"),
    ),
    "Glob": _Brief('List the files that match a pattern, such as "**/*.py".'),
    "WebFetch": _Brief("Fetch a public web page, and answer the prompt from it."),
    "Write": _Brief("Write a whole file. Read an existing one first."),
    "Edit": _Brief(
        "In a file that you have read, replace old_string, which must match exactly and only "
        "once unless replace_all is set. Leave out the line numbers that Read shows."
    ),
    "Agent": _Brief(
        "Hand a task to one of the listed agents. It knows only what you put in prompt. "
        "description is a title of a few words.",
        ("model", "effort", "isolation"),
    ),
    "StructuredOutput": _Brief("Give your final answer. You must end by calling this, once."),
}
_INTRODUCTION = "You are a Claude agent, built on Anthropic's Claude Agent SDK."
# Where the answer must be a call, a small model otherwise tends to write its JSON as text.
_CALL_A_TOOL = "Answer by calling a tool."
# The engine adds this to a parked call's result. A small model takes it for a new task.
_NUDGE = "Continue from where you left off."
# Lines of the engine's note on the environment that matter only with a shell.
_SHELL_LINES = re.compile(
    r"^ - (Shell:|OS Version:|Downloaded files and extracted|In `curl`).*\n", re.MULTILINE
)


def trimmed(request: Json) -> Json:
    """The request with briefer tools, and with a system message only at the start."""
    request = dict(request)
    tools = request.get("tools", ())
    if tools:
        request["tools"] = [_trimmed_tool(tool) for tool in tools]
    if system := blocks_of(request.get("system")):
        request["system"] = [block for block in system if block["text"] != _INTRODUCTION]
    has_shell = any(tool["name"] == "Bash" for tool in tools)
    request["messages"] = _without_system_role(request["messages"], has_shell=has_shell)
    if any(tool["name"] == "StructuredOutput" for tool in tools):
        first = request["messages"][0]
        first["content"] = [*first["content"], {"type": "text", "text": _CALL_A_TOOL}]
    return request


def _without_system_role(messages: list[Json], *, has_shell: bool) -> list[Json]:
    """Make each system message part of the user's: many chat templates allow no later one."""
    result: list[Json] = []
    for message in messages:
        role = message["role"]
        blocks = blocks_of(message["content"])
        if any(block["type"] == "tool_result" for block in blocks):
            blocks = [block for block in blocks if block.get("text", "").strip() != _NUDGE]
        is_note = role == "system"
        if is_note:
            role = "user"
            blocks = [_note(block, has_shell=has_shell) for block in blocks]
        if not result or result[-1]["role"] != role:
            result.append({"role": role, "content": blocks})
            continue
        earlier = result[-1]["content"]
        has_results = any(block["type"] == "tool_result" for block in earlier)
        # A note goes first, so that a small model ends on the question and a cache on the note.
        if is_note and not has_results:
            result[-1]["content"] = [*blocks, *earlier]
        else:
            result[-1]["content"] = [*earlier, *blocks]
    return result


def _note(block: Json, *, has_shell: bool) -> Json:
    if block["type"] != "text":
        return block
    text = block["text"] if has_shell else _SHELL_LINES.sub("", block["text"])
    return {"type": "text", "text": f"<host-note>\n{text}\n</host-note>"}


def _trimmed_tool(tool: Json) -> Json:
    if "input_schema" not in tool:
        return tool
    schema = copy.deepcopy(tool["input_schema"])
    for part in subschemas(schema):
        if not part.get("default") and part.get("type") not in ("integer", "number"):
            part.pop("default", None)  # That an absent argument is empty goes without saying.
    schema.pop("$schema", None)
    if schema.get("additionalProperties") is False:  # The call is checked all the same.
        del schema["additionalProperties"]
    brief = _BRIEFS.get(tool["name"])
    if brief is None:
        return {**tool, "input_schema": schema}
    if tool["name"] != "StructuredOutput":  # Its parameters are the author's.
        schema["properties"] = _bare_parameters(schema["properties"], brief.left_out)
    return {**tool, "description": brief.description, "input_schema": schema}


def _bare_parameters(parameters: Json, left_out: tuple[str, ...]) -> Json:
    bare = {}
    for name, parameter in parameters.items():
        if name not in left_out:
            bare[name] = {key: parameter[key] for key in ("type", "enum") if key in parameter}
    return bare
