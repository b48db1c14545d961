"""Asking a tool whether it would take the arguments that a person changed."""

from agentkit.asking import Answer, Question
from agentkit.errors import ToolError, UsageError
from agentkit.toolbox.assembly import Toolbox


def validate_changes(toolbox: Toolbox, question: Question, answer: Answer) -> None:
    """Raise `UsageError` if the tool refuses an argument because of the answer's changes."""
    try:
        tool = toolbox.find(str(question.tool))
    except UsageError:
        return  # It is an MCP server's, which has only its schema to go by.
    shown = question.arguments or {}
    properties = tool.schema.get("properties", {})
    given = {}
    for key, value in shown.items():
        # A default need not be a value that the tool would accept from a caller.
        member = properties.get(key)
        if not isinstance(member, dict) or member.get("default", ...) != value:
            given[key] = value
    try:
        tool.validate({**given, **(answer.arguments or {})})
    except ToolError as mistake:
        raise UsageError(str(mistake)) from None
