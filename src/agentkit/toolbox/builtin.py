"""The engine's own tools that an agent may list."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from agentkit.errors import ToolError
from agentkit.i18n import _
from agentkit.spec.files import FileScope
from agentkit.toolbox.methods import invalid
from agentkit.toolbox.tool import Arguments, Tool

FILE_TOOLS = ("Read", "Grep", "Glob", "Write", "Edit")
RESULT_TOOL = "StructuredOutput"


def engine_tools(files: FileScope) -> list[Tool]:
    def path(arguments: Arguments) -> str:
        return files.shown(arguments.get("file_path") or arguments["notebook_path"])

    def silent(result: str) -> str:
        return ""

    return [
        Tool("Read", "read", label=lambda a: _("Read {path}", path=path(a))),
        Tool("Grep", "read", label=lambda a: _("Search for {text}", text=a["pattern"])),
        Tool("Glob", "read", label=lambda a: _("List {pattern}", pattern=a["pattern"])),
        Tool("WebSearch", "read", label=lambda a: _("Search the web for {text}", text=a["query"])),
        Tool("WebFetch", "read", label=lambda a: _("Fetch {url}", url=a["url"])),
        Tool("TodoWrite", "read", label=lambda a: _("Update the task list"), result_line=silent),
        Tool("Write", "write", label=lambda a: _("Write {path}", path=path(a)), result_line=silent),
        Tool("Edit", "write", label=lambda a: _("Edit {path}", path=path(a)), result_line=silent),
        Tool(
            "NotebookEdit",
            "write",
            label=lambda a: _("Edit {path}", path=path(a)),
            result_line=silent,
        ),
    ]


def subagent_tool() -> Tool:
    def label(arguments: Arguments) -> str:
        return _(
            "Ask {name}: {task}", name=arguments["subagent_type"], task=arguments["description"]
        )

    return Tool("Agent", "read", label=label, result_line=lambda text: _("Done"))


def result_tool(schema: Mapping[str, Any], model: type[BaseModel] | None) -> Tool:
    """The engine checks less than a model's validators do, and only one draft of JSON Schema."""
    import jsonschema  # Slow to import, and most agents have no structured result.

    def validate(arguments: Arguments) -> None:
        try:
            if model:
                model.model_validate_json(json.dumps(arguments))
            else:
                jsonschema.validate(arguments, schema)
        except ValidationError as error:
            raise invalid(error) from None
        except jsonschema.ValidationError as error:
            raise ToolError(f"{error.json_path}: {error.message}") from None

    return Tool(RESULT_TOOL, None, validate=validate, label=lambda a: _("Give the result"))
