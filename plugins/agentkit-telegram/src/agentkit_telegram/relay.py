"""Showing a turn in a chat."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentkit import AgentkitError, Session
from agentkit.events import Event, Notice, Result, ToolCall, ToolResult
from agentkit_telegram.bot_api import BotApi
from agentkit_telegram.text import Block

_TYPING_SECONDS = 4.5  # Telegram shows it for five.
_SUMMARY_LENGTH = 200
_MARKS = {"ok": "✓", "error": "✗", "denied": "⊘"}
_ENDINGS = {
    "failed": "The turn failed.",
    "provider_error": "The model's service failed.",
    "limit": "A limit was reached.",
    "refused": "A call was refused.",
    "interrupted": "Stopped.",
}


class Relay:
    def __init__(self, api: BotApi, *, shows_tools: bool) -> None:
        self._api, self._shows_tools = api, shows_tools
        self._playing: dict[Session, int] = {}

    async def play(
        self, chat: int, session: Session, events: AsyncIterator[Event], heading: str = ""
    ) -> None:
        lines: asyncio.Queue[str | None] = asyncio.Queue()
        labels: dict[str, str] = {}
        ending: list[Block] = []
        self._playing[session] = chat
        typing = asyncio.create_task(self._keep_typing(chat))
        sending = asyncio.create_task(self._send_lines(chat, lines))
        try:
            async for event in events:
                match event:
                    case ToolCall():
                        labels[event.id] = event.label
                    case ToolResult() if self._shows_tools:
                        lines.put_nowait(_summary(event, labels.get(event.id)))
                    case Notice(level="warning"):
                        lines.put_nowait(event.text)
                    case Result():
                        ending = _ending(event)
            lines.put_nowait(None)
            await sending
        finally:
            del self._playing[session]
            typing.cancel()
            sending.cancel()
        if ending:
            await self._api.send(chat, Block(heading, "i"), *ending)

    async def interrupt(self, chat: int) -> bool:
        """End the turns that are shown in the chat, and say whether there were any."""
        sessions = [session for session, shown_in in self._playing.items() if shown_in == chat]
        for session in sessions:
            await session.interrupt()
        return bool(sessions)

    @asynccontextmanager
    async def reporting(self, chat: int) -> AsyncIterator[None]:
        """A fault in one chat's work is told there, and ends nothing else."""
        try:
            yield
        except Exception as error:
            text = str(error) if isinstance(error, AgentkitError) else f"That failed: {error!r}"
            self._api.log(f"Chat {chat}: {text}")
            await self._api.say(chat, text)

    async def _keep_typing(self, chat: int) -> None:
        while True:
            await self._api.show_typing(chat)
            await asyncio.sleep(_TYPING_SECONDS)

    async def _send_lines(self, chat: int, lines: asyncio.Queue[str | None]) -> None:
        """Lines that gather while a message waits its turn go out as one."""
        batch: list[str | None] = []
        while None not in batch:
            batch = [await lines.get(), *(lines.get_nowait() for _ in range(lines.qsize()))]
            await self._api.send(chat, Block("\n".join(filter(None, batch)), "i"))


def _summary(result: ToolResult, label: str | None) -> str:
    line = " ".join(": ".join(filter(None, [label or result.tool, result.summary])).split())
    line = line if len(line) <= _SUMMARY_LENGTH else f"{line[: _SUMMARY_LENGTH - 1]}…"
    return f"{_MARKS[result.status]} {line}"


def _ending(result: Result) -> list[Block]:
    if result.status == "parked":
        return []
    blocks = []
    if result.text.strip():
        blocks.append(Block(result.text))
    elif result.data is not None:
        blocks.append(Block(json.dumps(result.data, indent=2, ensure_ascii=False), "pre"))
    if result.status != "done":
        blocks.append(Block(f"{_ENDINGS[result.status]} {result.error or ''}".strip(), "i"))
    return blocks or [Block("Done.", "i")]
