"""Whether a tool would take the arguments that a person changed."""

import unicodedata
from contextlib import suppress

from agentkit.arguments import as_json
from agentkit.asking import Answer, Question
from agentkit.errors import RefusedError, ToolError, UsageError
from agentkit.gates.paths import written_path
from agentkit.gates.policy import Call
from agentkit.spec.files import FileScope
from agentkit.toolbox.assembly import Toolbox
from agentkit.toolbox.tool import Arguments, Tool, tools_named

_PATH_ARGUMENTS = ("file_path", "notebook_path")


def validate_changes(toolbox: Toolbox, question: Question, answer: Answer) -> None:
    """Before an answer is recorded: raise `UsageError` if its changes could not be used."""
    found = tools_named(str(question.tool), toolbox.tools)
    if len(found) != 1:
        return  # It is an MCP server's, or its name is shared. Its schema must do for now.
    tool = found[0]
    given = _without_defaults(question.arguments or {}, tool)
    try:
        validate_changed_call(tool, given, answer.arguments or {}, toolbox.policy.files)
    except ToolError as mistake:
        raise UsageError(str(mistake)) from None


def validate_changed_call(
    tool: Tool, arguments: Arguments, changes: Arguments, files: FileScope
) -> None:
    """Raise `ToolError` if the tool refuses the changed call, or it would harm an unseen file."""
    changed = {**arguments, **changes}
    tool.validate(changed)
    for key in _PATH_ARGUMENTS:
        if tool.is_run_by_engine and key in changes:
            _require_tidy(key, str(changes[key]))
    with suppress(RefusedError):  # A path outside the file scope is for the gates to refuse.
        after = written_path(Call("", tool.name, changed), files)
        before = written_path(Call("", tool.name, dict(arguments)), files)
        if after and after != before and after.exists():
            raise ToolError(f"{files.shown(after)} exists, and the question did not show it.")


def _require_tidy(key: str, path: str) -> None:
    """The engine tidies the model's paths before the host sees them, but a changed one after."""
    if path != unicodedata.normalize("NFC", path.strip().strip("\ufeff").strip()):
        raise ToolError(f"{key} has a space at one end, or a loose accent. Type it again.")


def _without_defaults(shown: Arguments, tool: Tool) -> Arguments:
    """A default need not be a value that the tool would accept from a caller."""
    properties = tool.schema.get("properties", {})
    given = {}
    for key, value in shown.items():
        member = properties.get(key)
        has_default = isinstance(member, dict) and "default" in member
        if not (has_default and as_json(member["default"]) == value):
            given[key] = value
    return given
