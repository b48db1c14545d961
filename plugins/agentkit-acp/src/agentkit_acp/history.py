"""Replaying a run's transcript, for an editor that loads it."""

import base64
import mimetypes
from pathlib import Path
from typing import Any

from acp import schema

from agentkit.events import ToolCall, ToolResult
from agentkit.runs import Run
from agentkit_acp.calls import CallCards
from agentkit_acp.editor import Editor
from agentkit_acp.relay import unsaid_answer
from agentkit_acp.text import escaped, text_block

Entry = dict[str, Any]


class Replay:
    """Sends what was said and done. The protocol has passing notices left out."""

    def __init__(self, run: Run, editor: Editor, cards: CallCards) -> None:
        self._run = run
        self._editor = editor
        self._cards = cards
        self._replies: list[str] = []

    async def play(self) -> None:
        for entry in self._run.transcript():
            await self._show(entry)
        await self._cards.abandon(except_for=self._run.question)

    async def _show(self, entry: Entry) -> None:
        match entry["type"]:
            case "prompt":
                await self._cards.abandon(except_for=None)
                await self._show_prompt(entry)
            case "reply" if "subagent" in entry:
                await self._editor.think(entry["text"])
            case "reply":
                self._replies.append(entry["text"])
                await self._editor.say(entry["text"])
            case "call":
                await self._cards.start(_call(entry))
            case "result":
                await self._cards.finish(_result(entry))
            case "end":
                await self._show_end(entry)

    async def _show_prompt(self, entry: Entry) -> None:
        typed = text_block(entry.get("typed") or entry["text"])
        await self._editor.update(schema.UserMessageChunk(content=typed))
        for name in entry.get("images", ()):
            if picture := self._picture(name):
                await self._editor.update(schema.UserMessageChunk(content=picture))

    async def _show_end(self, entry: Entry) -> None:
        if answer := unsaid_answer(entry.get("text", ""), "".join(self._replies)):
            await self._editor.say(answer)
        self._replies.clear()
        if entry.get("error"):
            await self._editor.say(escaped(entry["error"]))

    def _picture(self, name: str) -> schema.ImageContentBlock | None:
        """A picture that the run kept. A run may come with a clone, so no path may lead out."""
        path = self._run.folder.resolve() / "images" / Path(name).name
        if path.resolve() != path or not path.is_file():
            return None
        media_type = mimetypes.guess_type(path)[0] or "image/webp"  # Not every Python knows it.
        data = base64.b64encode(path.read_bytes()).decode()
        return schema.ImageContentBlock(type="image", data=data, mime_type=media_type)


def _call(entry: Entry) -> ToolCall:
    return ToolCall(
        id=entry["id"],
        tool=entry["tool"],
        arguments=entry.get("arguments", {}),
        label=entry.get("label", ""),
        subagent=entry.get("subagent"),
    )


def _result(entry: Entry) -> ToolResult:
    return ToolResult(
        id=entry["id"],
        tool="",  # The call's card has it.
        status=entry["status"],
        text=entry.get("text", ""),
        diff=entry.get("diff"),
    )
