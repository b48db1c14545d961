"""Events, as what goes into the scrollback and what is still in motion beneath it."""

import json
from collections import Counter
from typing import Any, Literal

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from agentkit import events
from agentkit.chat.blocks import Blocks
from agentkit.i18n import _
from agentkit.terminal.drawing import call_line, markdown, marked, question_panel
from agentkit.terminal.theme import Look

Level = Literal["calls", "groups", "full"]

_FULL_LINES = 30
_TASKS_SHOWN = 6
_TASK_MARKS = {"completed": ("✓", "muted"), "in_progress": ("▸", "accent")}


class Transcript:
    def __init__(self, look: Look) -> None:
        self.look = look
        self.level: Level = "calls"
        self.action: str | None = None
        """What is happening now. None between turns."""
        self.tasks: list[dict[str, Any]] = []
        self._ready: list[RenderableType] = []
        self._blocks = Blocks()
        self._open: dict[str, events.ToolCall] = {}
        self._group: list[events.ToolResult] = []
        self._last_kind = ""

    def add(self, drawn: RenderableType, kind: str = "") -> None:
        """Things of one kind stand together, and others a line apart."""
        self._end_text()
        self._end_group()
        self._append(drawn, kind)

    def take(self) -> list[RenderableType]:
        """What is ready for the scrollback."""
        self._collect_text()
        ready, self._ready = self._ready, []
        return ready

    def show(self, event: events.Event) -> None:
        doing: str = _("Thinking")
        match event:
            case events.Text(subagent=None):
                self._end_group()
                self._blocks.feed(event.text)
                doing = _("Writing")
            case events.ToolCall():
                self._end_text()
                self._open[event.id] = event
            case events.ToolResult():
                self._returned(self._open.pop(event.id), event)
            case events.Question():
                self.add(question_panel(event, self.look))
            case events.Notice(level="progress"):
                self.action = event.text
                return
            case events.Notice():
                role = "warning" if event.level == "warning" else "muted"
                self.add(marked("!", role, Text(self.look.words(event.text), role)), "notice")
            case events.Result():
                self._end_text()
                self._end_group()
                self._open.clear()
                self.action = None
                return
        current = next(reversed(self._open.values()), None)
        self.action = (
            doing
            if current is None
            else f"{current.subagent}: {current.label}"
            if current.subagent
            else current.label
        )

    def in_motion(self) -> list[RenderableType]:
        moving: list[RenderableType] = []
        if tail := self._blocks.tail.strip():
            moving += [Text(), markdown(tail)]
        if self._group:
            moving.append(self._group_line())
        if any(task["status"] != "completed" for task in self.tasks):
            moving += [Text(), self._task_list()]
        return moving

    def _returned(self, call: events.ToolCall, result: events.ToolResult) -> None:
        if call.tool == "TodoWrite" and result.status == "ok":
            self.tasks = call.arguments["todos"]
            if all(task["status"] == "completed" for task in self.tasks):
                self.add(self._task_list())
        elif self.level == "groups" and result.status == "ok":
            self._group.append(result)
        else:
            self.add(call_line(call, result, self.look), "call")
            if self.level == "full":
                self.add(self._details(call, result), "call")

    def _details(self, call: events.ToolCall, result: events.ToolResult) -> RenderableType:
        lines = [json.dumps(call.arguments, ensure_ascii=False), *result.text.splitlines()]
        shown = [self.look.words(line[:500]) for line in lines[:_FULL_LINES]]
        if len(lines) > _FULL_LINES:
            shown.append(
                self.look.words(_("… and {count} more lines", count=len(lines) - _FULL_LINES))
            )
        return Padding(Text("\n".join(shown), "muted", overflow="fold"), (0, 0, 0, 4), expand=False)

    def _task_list(self) -> RenderableType:
        done = sum(task["status"] == "completed" for task in self.tasks)
        start = max(0, min(done - 1, len(self.tasks) - _TASKS_SHOWN))
        lines = []
        for task in self.tasks[start : start + _TASKS_SHOWN]:
            mark, role = _TASK_MARKS.get(task["status"], ("○", "none"))
            lines.append(
                Text(
                    f"  {mark} {self.look.words(task['content'])}",
                    role,
                    no_wrap=True,
                    overflow="ellipsis",
                )
            )
        heading = _("Tasks: {done} of {count}", done=done, count=len(self.tasks))
        return Group(Text(self.look.words(heading), "muted"), *lines)

    def _group_line(self) -> RenderableType:
        counts = Counter(result.tool for result in self._group)
        names = ", ".join(tool if n == 1 else f"{tool} ×{n}" for tool, n in counts.items())
        return marked(
            "✓", "success", Text(self.look.words(names), no_wrap=True, overflow="ellipsis")
        )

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
