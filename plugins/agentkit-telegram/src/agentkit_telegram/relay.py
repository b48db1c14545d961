"""Showing a turn in a chat."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentkit import AgentkitError, Session
from agentkit.events import Event, Notice, Result, ToolCall, ToolResult
from agentkit_telegram.bot_api import BotApi
from agentkit_telegram.text import Block, shorten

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
    """Turns a session's events into chat messages, and knows which turns each chat is showing."""

    def __init__(self, api: BotApi, *, shows_tools: bool) -> None:
        self._api = api
        self._shows_tools = shows_tools
        self._playing: dict[Session, int] = {}

    async def play(
        self, chat: int, session: Session, events: AsyncIterator[Event], heading: str = ""
    ) -> None:
        """Show a turn: warnings and tool calls as they come, then its result under the heading."""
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
                        lines.put_nowait(_tool_line(event, labels.get(event.id)))
                    case Notice(level="warning"):
                        lines.put_nowait(event.text)
                    case Result():
                        ending = _result_blocks(event)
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
    async def reporting_errors(self, chat: int) -> AsyncIterator[None]:
        """Catch any error in the block and report it in the chat, so that it ends nothing else."""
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
        """Send the queued lines, until a None marks their end.

        Lines that gather while a message waits for the rate limit go out as one message.
        """
        while True:
            batch = [await lines.get()]
            while not lines.empty():
                batch.append(lines.get_nowait())
            text = "\n".join(line for line in batch if line)
            await self._api.send(chat, Block(text, "i"))
            if None in batch:
                return


def _tool_line(result: ToolResult, label: str | None) -> str:
    """One short line for a finished call: a mark for its status, its label and its summary."""
    parts = [label or result.tool, result.summary]
    text = ": ".join(part for part in parts if part)
    line = " ".join(text.split())
    return f"{_MARKS[result.status]} {shorten(line, _SUMMARY_LENGTH)}"


def _result_blocks(result: Result) -> list[Block]:
    """What to send when a turn ends. For a parked one that is nothing: its question follows."""
    if result.status == "parked":
        return []
    blocks = []
    if result.text.strip():
        blocks.append(Block(result.text))
    elif result.data is not None:
        blocks.append(Block(json.dumps(result.data, indent=2, ensure_ascii=False), "pre"))
    if result.status == "refused" and result.error:  # The turn itself was, and not a call.
        blocks.append(Block(result.error, "i"))
    elif result.status != "done":
        reason = f"{_ENDINGS[result.status]} {result.error or ''}"
        blocks.append(Block(reason.strip(), "i"))
    return blocks or [Block("Done.", "i")]
