"""Turning a session's events into drawings."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any, Literal

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from agentkit import events
from agentkit.chat.blocks import Blocks
from agentkit.gates.policy import TYPED_PREFIX
from agentkit.i18n import _
from agentkit.inert import spelt_out
from agentkit.terminal.drawing import call_line, coloured_diff, markdown, marked, question_panel
from agentkit.terminal.theme import Look

Level = Literal["calls", "groups", "full"]
"""How tool calls are shown: one line each, one line for several in a row, or in full."""

_FULL_LINES = 30
_LAST_LINES = 5
_LINE_LENGTH = 500
_TASKS_SHOWN = 6
_TASK_MARKS = {"completed": ("✓", "muted"), "in_progress": ("▸", "accent")}


class Transcript:
    """The drawings of a chat, in two parts.

    What is finished is printed once, to the scrollback (`take`). What may still change is redrawn
    beneath it on every frame (`in_motion`).
    """

    def __init__(self, look: Look) -> None:
        self.look = look
        self.level: Level = "calls"
        self.action: str | None = None
        """What is happening now. None between turns."""
        self.tasks: list[dict[str, Any]] = []
        self._ready: list[RenderableType] = []
        self._blocks = Blocks()
        self._running_calls: dict[str, events.ToolCall] = {}
        self._group: list[events.ToolResult] = []
        self._last_kind = ""
        self._asked_about = ""
        """The detail of the latest question."""

    def add(self, drawn: RenderableType, kind: str = "") -> None:
        """Add a finished drawing, after a blank line unless it has the `kind` of the last one."""
        self._end_text()
        self._end_group()
        self._append(drawn, kind)

    def take(self) -> list[RenderableType]:
        """Remove and return the drawings that are ready for the scrollback."""
        self._collect_text()
        ready = self._ready
        self._ready = []
        return ready

    def show(self, event: events.Event) -> None:
        """Draw an event, and update `action`."""
        model_action: str = _("Thinking")
        match event:
            case events.Text(subagent=None):
                self._end_group()
                self._blocks.feed(event.text)
                model_action = _("Writing")
            case events.ToolCall():
                self._end_text()
                self._running_calls[event.id] = event
            case events.ToolResult():
                self._show_result(self._running_calls.pop(event.id), event)
            case events.Question():
                self._asked_about = event.detail
                self.add(question_panel(event, self.look))
            case events.Notice(level="progress") if self._running_calls:  # A tool's own.
                self.action = event.text
                return
            case events.Notice(level="progress"):
                self.add(marked(" ", "muted", Text(self.look.words(event.text), "muted")))
            case events.Notice():
                role = "warning" if event.level == "warning" else "muted"
                self.add(marked("!", role, Text(self.look.words(event.text), role)), "notice")
            case events.Result():
                self._end_text()
                self._end_group()
                self._running_calls.clear()
                self.action = None
                return
        if self._running_calls:
            self.action = self._latest_call_label()
        else:
            self.action = model_action

    def in_motion(self) -> list[RenderableType]:
        """What may still change: unfinished text, the open group of calls, and the task list."""
        moving: list[RenderableType] = []
        if tail := self._blocks.tail.strip():
            moving += [Text(), markdown(tail)]
        if self._group:
            moving.append(self._group_line())
        if self._has_unfinished_tasks():
            moving += [Text(), self._task_list()]
        return moving

    def _latest_call_label(self) -> str:
        call = next(reversed(self._running_calls.values()))
        if call.subagent:
            return f"{call.subagent}: {call.label}"
        return call.label

    def _has_unfinished_tasks(self) -> bool:
        return any(task["status"] != "completed" for task in self.tasks)

    def _show_result(self, call: events.ToolCall, result: events.ToolResult) -> None:
        if call.tool == "TodoWrite" and result.status == "ok":
            self.tasks = call.arguments["todos"]
            if not self._has_unfinished_tasks():
                self.add(self._task_list())
        elif self.level == "groups" and result.status == "ok":
            self._group.append(result)
        elif call.tool == "Bash" and self.level != "full":
            self._show_command(call, result)
        else:
            self.add(call_line(call, result, self.look), "call")
            if result.diff:
                self._show_diff(result.diff)
            elif self.level == "full":
                self.add(self._details(call, result), "call")

    def _show_command(self, call: events.ToolCall, result: events.ToolResult) -> None:
        """A command's outcome is in its last lines. A person's own is then shown in full."""
        lines = result.text.splitlines()
        if call.id.startswith(TYPED_PREFIX):
            lines = []
        elif len(lines) > _LAST_LINES:
            opening = "…" if result.status == "ok" else f"{lines[0]} …"  # That says how it failed.
            lines = [opening, *lines[-_LAST_LINES:]]
        self.add(call_line(call, replace(result, summary=""), self.look), "call")
        if lines:
            shown = "\n".join(self.look.words(line[:_LINE_LENGTH]) for line in lines)
            text = Text(shown, "muted", overflow="fold")
            self.add(_under_a_call(text), "call")

    def _show_diff(self, diff: str) -> None:
        """What an edit did, unless the person has just approved that very diff."""
        was_approved = self._asked_about.endswith(diff)
        self._asked_about = ""
        if was_approved:
            return
        lines = spelt_out(diff).split("\n")
        text = coloured_diff("\n".join(line[:_LINE_LENGTH] for line in lines[:_FULL_LINES]))
        if len(lines) > _FULL_LINES:
            more = _("… and {count} more lines", count=len(lines) - _FULL_LINES)
            text.append(f"\n{self.look.words(more)} (/diff)", "muted")
        self.add(_under_a_call(text), "call")

    def _details(self, call: events.ToolCall, result: events.ToolResult) -> RenderableType:
        """A call's arguments and the start of its output."""
        arguments = spelt_out(json.dumps(call.arguments, ensure_ascii=False))
        lines = [arguments, *result.text.splitlines()]
        shown = [self.look.words(line[:_LINE_LENGTH]) for line in lines[:_FULL_LINES]]
        if len(lines) > _FULL_LINES:
            more = _("… and {count} more lines", count=len(lines) - _FULL_LINES)
            shown.append(self.look.words(more))
        text = Text("\n".join(shown), "muted", overflow="fold")
        return _under_a_call(text)

    def _task_list(self) -> RenderableType:
        """A count of the tasks, and a few of them, starting at about the last one completed."""
        done = sum(task["status"] == "completed" for task in self.tasks)
        start = max(0, min(done - 1, len(self.tasks) - _TASKS_SHOWN))
        lines = []
        for task in self.tasks[start : start + _TASKS_SHOWN]:
            mark, role = _TASK_MARKS.get(task["status"], ("○", "none"))
            line = f"  {mark} {self.look.words(task['content'])}"
            lines.append(Text(line, role, no_wrap=True, overflow="ellipsis"))
        heading = _("Tasks: {done} of {count}", done=done, count=len(self.tasks))
        return Group(Text(self.look.words(heading), "muted"), *lines)

    def _group_line(self) -> RenderableType:
        """One line for the open group of calls, such as `✓ Read ×3, Grep`."""
        counts = Counter(result.tool for result in self._group)
        names = []
        for tool, count in counts.items():
            names.append(tool if count == 1 else f"{tool} ×{count}")
        line = self.look.words(", ".join(names))
        return marked("✓", "success", Text(line, no_wrap=True, overflow="ellipsis"))

    def _end_group(self) -> None:
        if self._group:
            self._append(self._group_line(), "call")
            self._group = []

    def _end_text(self) -> None:
        self._blocks.finish()
        self._collect_text()

    def _collect_text(self) -> None:
        for block in self._blocks.take():
            self._append(markdown(block), "")

    def _append(self, drawn: RenderableType, kind: str) -> None:
        if not kind or kind != self._last_kind:
            self._ready.append(Text())
        self._ready.append(drawn)
        self._last_kind = kind


def _under_a_call(text: Text) -> RenderableType:
    return Padding(text, (0, 0, 0, 4), expand=False)
