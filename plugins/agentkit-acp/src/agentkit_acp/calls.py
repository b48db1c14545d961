"""Tool calls as an editor draws them: a card for each, and the task list as a plan."""

import json
from typing import Any

from acp import schema

from agentkit import FileScope, Question
from agentkit.events import ToolCall, ToolResult
from agentkit_acp.diffs import read_hunks, split_off_diff
from agentkit_acp.editor import Editor
from agentkit_acp.text import escaped, fenced, one_line, text_block

_KINDS: dict[str, schema.ToolKind] = {
    "Read": "read",
    "Grep": "search",
    "Glob": "search",
    "Write": "edit",
    "Edit": "edit",
    "NotebookEdit": "edit",
    "Bash": "execute",
    "WebFetch": "fetch",
    "WebSearch": "fetch",
    "Agent": "think",
    "TodoWrite": "think",
    "present_plan": "switch_mode",
}
_PATH_ARGUMENTS = {
    "Read": "file_path",
    "Grep": "path",
    "Glob": "path",
    "Write": "file_path",
    "Edit": "file_path",
    "NotebookEdit": "notebook_path",
}
_TASK_STATUSES = ("pending", "in_progress", "completed")
_MAX_LINE_NUMBER = 2**32 - 1
_MAX_RESULT_LENGTH = 20_000


class CallCards:
    """Opens, updates and closes the cards of one conversation's tool calls."""

    def __init__(self, editor: Editor, files: FileScope) -> None:
        self._editor = editor
        self._files = files
        self._open: dict[str, ToolCall] = {}

    async def start(self, call: ToolCall) -> None:
        """Show a call. It comes again if its arguments are changed, or after it was parked."""
        fields: dict[str, Any] = {
            "tool_call_id": call.id,
            "title": _title(call),
            "name": one_line(call.tool),
            "kind": _KINDS.get(call.tool, "other"),
            "status": "in_progress",
            "locations": self._locations(call, call.arguments.get("offset")),
            "raw_input": _encodable(call.arguments),
        }
        is_shown = call.id in self._open
        self._open[call.id] = call
        if is_shown:
            await self._editor.update(schema.ToolCallProgress(**fields))
        else:
            await self._editor.update(schema.ToolCallStart(**fields))

    async def finish(self, result: ToolResult) -> None:
        call = self._open.pop(result.id, None)
        if call is None:
            return
        update = schema.ToolCallProgress(tool_call_id=call.id, status="failed")
        if result.status == "ok":
            update.status = "completed"
        path = self._path(call)
        hunks = read_hunks(result.diff or "")
        if path and hunks:
            update.content = [hunk.as_content(path) for hunk in hunks]
            update.locations = self._locations(call, hunks[0].new_start)
        else:
            update.content = [text_content(fenced(_shortened(result.text)))]
        await self._editor.update(update)
        if call.tool == "TodoWrite" and result.status == "ok" and call.subagent is None:
            await self._editor.update(_plan(call.arguments))

    async def abandon(self, *, except_for: Question | None) -> None:
        """Close the calls that a turn left without a result. One may still wait on a question."""
        waiting = except_for and self._call_asked_about(except_for)
        for call in list(self._open.values()):
            if waiting and call.id == waiting.id:
                await self.set_status(call.id, "pending")
                continue
            text = "The turn ended before this call had a result."
            await self.finish(ToolResult(id=call.id, tool=call.tool, status="error", text=text))

    async def set_status(self, id: str, status: schema.ToolCallStatus) -> None:
        await self._editor.update(schema.ToolCallProgress(tool_call_id=id, status=status))

    async def card_for(self, question: Question) -> schema.ToolCallUpdate:
        """The card on which to ask. A question that no known call waits on gets its own."""
        call = self._call_asked_about(question)
        if call is None:
            call = ToolCall(
                id=question.id,
                tool=question.tool or "question",
                arguments=question.arguments or {},
                label=question.title,
                subagent=question.subagent,
            )
            await self.start(call)
        return schema.ToolCallUpdate(
            tool_call_id=call.id,
            title=_title(call),
            kind=_KINDS.get(call.tool, "other"),
            status="pending",
            content=self._preview(question, call),
            locations=self._locations(call, None),
            raw_input=_encodable(question.arguments),
        )

    async def answered(self, question: Question, card_id: str, *, is_yes: bool) -> None:
        """Move a card on from its question. A call's result will close it, if there is a call."""
        if card_id == question.id:
            self._open.pop(card_id, None)
            await self.set_status(card_id, "completed" if is_yes else "failed")
        elif is_yes:
            await self.set_status(card_id, "in_progress")

    def _call_asked_about(self, question: Question) -> ToolCall | None:
        """The open call that a question is about, which it names only by tool and arguments."""
        candidates = []
        for call in self._open.values():
            if call.tool == question.tool and call.subagent == question.subagent:
                candidates.append(call)
        asked = question.arguments or {}
        for call in candidates:
            if call.arguments.items() <= asked.items():  # The question adds the defaults.
                return call
        if len(candidates) == 1:  # The engine tidies some arguments, such as a relative path.
            return candidates[0]
        return None

    def _preview(self, question: Question, call: ToolCall) -> list[Any]:
        """All that the question says, with the diff of a Write or an Edit drawn as one."""
        detail = question.detail
        diffs = []
        path = self._path(call)
        if path and call.tool in ("Write", "Edit"):
            detail, diff = split_off_diff(detail)
            diffs = [hunk.as_content(path) for hunk in read_hunks(diff)]
        if detail and question.kind != "plan":  # A plan is written to be read as markdown.
            detail = fenced(detail)
        return [text_content(f"{escaped(question.title)}\n\n{detail}"), *diffs]

    def _locations(self, call: ToolCall, line: object) -> list[schema.ToolCallLocation]:
        path = self._path(call)
        if path is None:
            return []
        if isinstance(line, int) and 1 <= line <= _MAX_LINE_NUMBER:
            return [schema.ToolCallLocation(path=path, line=line)]
        return [schema.ToolCallLocation(path=path)]

    def _path(self, call: ToolCall) -> str | None:
        """The call's file, unless the agent may not read it: an editor opens what it is given."""
        if call.tool not in _PATH_ARGUMENTS:
            return None
        path = call.arguments.get(_PATH_ARGUMENTS[call.tool])
        if not (isinstance(path, str) and path.isprintable() and self._files.can_read(path)):
            return None
        return str(self._files.for_reading(path))


def text_content(markdown: str) -> schema.ContentToolCallContent:
    return schema.ContentToolCallContent(content=text_block(markdown))


def _title(call: ToolCall) -> str:
    title = call.label or call.tool
    if call.subagent:
        title = f"{call.subagent}: {title}"
    return one_line(title)


def _encodable(arguments: dict[str, Any] | None) -> Any:
    """The arguments without any lone surrogate, which would spoil the whole message."""
    return json.loads(json.dumps(arguments, ensure_ascii=False).encode(errors="replace"))


def _shortened(text: str) -> str:
    if len(text) <= _MAX_RESULT_LENGTH:
        return text
    return f"{text[:_MAX_RESULT_LENGTH]}\n… and {len(text) - _MAX_RESULT_LENGTH:,} more characters"


def _plan(arguments: dict[str, Any]) -> schema.AgentPlanUpdate:
    """The whole task list, from the arguments of TodoWrite."""
    entries = []
    for task in arguments.get("todos", ()):
        if isinstance(task, dict) and task.get("status") in _TASK_STATUSES:
            content = one_line(str(task.get("content", "")))
            entry = schema.PlanEntry(content=content, priority="medium", status=task["status"])
            entries.append(entry)
    return schema.AgentPlanUpdate(entries=entries)
