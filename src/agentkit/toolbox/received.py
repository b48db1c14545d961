"""A call's arguments as its tool will get them, which is what rules judge."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from agentkit.arguments import as_json, schema_mistakes, with_defaults
from agentkit.errors import ToolError, UsageError
from agentkit.gates.paths import with_real_path
from agentkit.gates.policy import Call
from agentkit.spec.files import FileScope
from agentkit.toolbox.tool import Tool


def as_received(call: Call, tool: Tool, files: FileScope) -> dict[str, Any]:
    """JSON values, with defaults filled in, types converted, and a file tool's path resolved."""
    if not tool.is_run_by_engine:
        with suppress(ToolError):  # Such a call never runs.
            parsed = tool.validate(call.arguments)
            if isinstance(parsed, dict):
                converted: dict[str, Any] = as_json(_plain(parsed))
                return converted
    return with_defaults(with_real_path(call, files), tool.schema)


def doubtful_arguments(call: Call, tool: Tool) -> set[str]:
    """Those that do not fit a server's schema. It may convert them, in ways that only it knows."""
    if tool.server is None:
        return set()
    try:
        mistakes = schema_mistakes(call.arguments, tool.schema)
    except UsageError:
        return set(call.arguments)
    return {str(mistake.absolute_path[0]) for mistake in mistakes if mistake.absolute_path}


def _plain(value: Any) -> Any:
    """As pydantic writes it, but that a `Decimal` is a number, which a rule can compare."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, BaseModel):
        return _plain(value.model_dump(by_alias=True))
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(member) for key, member in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(member) for member in value]
    return to_jsonable_python(value, fallback=str)
