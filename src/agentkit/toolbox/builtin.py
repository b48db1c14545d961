"""The engine's own tools that an agent may list."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from agentkit.errors import ToolError
from agentkit.gates.policy import RESULT_TOOL
from agentkit.i18n import _
from agentkit.spec.files import FileScope
from agentkit.toolbox.methods import invalid
from agentkit.toolbox.tool import Arguments, Tool

FILE_TOOLS = ("Read", "Grep", "Glob", "Write", "Edit")

ENGINE_PARAMETERS = {
    "Read": ("file_path", "offset", "limit", "pages", "allow_large"),
    "Grep": (
        *("pattern", "path", "glob", "type", "output_mode", "head_limit", "offset", "multiline"),
        *("context", "-A", "-B", "-C", "-n", "-i", "-o"),
    ),
    "Glob": ("pattern", "path"),
    "WebSearch": ("query", "allowed_domains", "blocked_domains"),
    "WebFetch": ("url", "prompt", "offset"),
    "TodoWrite": ("todos",),
    "Write": ("file_path", "content"),
    "Edit": ("file_path", "old_string", "new_string", "replace_all"),
    "NotebookEdit": ("notebook_path", "cell_id", "new_source", "cell_type", "edit_mode"),
    "Agent": ("subagent_type", "description", "prompt"),
}
"""What rules can name in these tools. The engine tells only the model of their schemas."""


def engine_tools(files: FileScope) -> list[Tool]:
    """The file, web and task-list tools, which the engine runs itself."""

    def path(arguments: Arguments) -> str:
        return files.shown(arguments.get("file_path") or arguments["notebook_path"])

    def read_label(arguments: Arguments) -> str:
        return _("Read {path}", path=path(arguments))

    def write_label(arguments: Arguments) -> str:
        return _("Write {path}", path=path(arguments))

    def edit_label(arguments: Arguments) -> str:
        return _("Edit {path}", path=path(arguments))

    return [
        Tool("Read", "read", label=read_label),
        Tool("Grep", "read", label=_grep_label),
        Tool("Glob", "read", label=_glob_label),
        Tool("WebSearch", "read", label=_web_search_label, is_untrusted=True),
        Tool("WebFetch", "read", label=_web_fetch_label, is_untrusted=True),
        Tool("TodoWrite", "read", label=_todo_label, result_line=_no_result_line),
        Tool("Write", "write", label=write_label, result_line=_no_result_line),
        Tool("Edit", "write", label=edit_label, result_line=_no_result_line),
        Tool("NotebookEdit", "write", label=edit_label, result_line=_no_result_line),
    ]


def _grep_label(arguments: Arguments) -> str:
    return _("Search for {text}", text=arguments["pattern"])


def _glob_label(arguments: Arguments) -> str:
    return _("List {pattern}", pattern=arguments["pattern"])


def _web_search_label(arguments: Arguments) -> str:
    return _("Search the web for {text}", text=arguments["query"])


def _web_fetch_label(arguments: Arguments) -> str:
    return _("Fetch {url}", url=arguments["url"])


def _todo_label(arguments: Arguments) -> str:
    return _("Update the task list")


def _no_result_line(result: str) -> str:
    return ""


def subagent_tool() -> Tool:
    """The engine's tool for handing a task to a subagent."""

    def label(arguments: Arguments) -> str:
        return _(
            "Ask {name}: {task}", name=arguments["subagent_type"], task=arguments["description"]
        )

    return Tool("Agent", "read", label=label, result_line=lambda text: _("Done"))


def result_tool(schema: Mapping[str, Any], model: type[BaseModel] | None) -> Tool:
    """The engine's tool for giving a structured result, which the host validates.

    The engine checks less than a model's validators do, and only one draft of JSON Schema.
    """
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

    return Tool(RESULT_TOOL, None, validate=validate, label=lambda args: _("Give the result"))
