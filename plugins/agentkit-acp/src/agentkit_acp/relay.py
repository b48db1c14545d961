"""Showing a turn in the editor."""

from collections.abc import AsyncIterator

from acp import schema

from agentkit import Question, Session, SessionStatus
from agentkit.events import Event, Notice, Result, Text, ToolCall, ToolResult
from agentkit_acp.calls import CallCards
from agentkit_acp.editor import Editor
from agentkit_acp.questions import EditorAsker
from agentkit_acp.text import fenced


class Relay:
    """Turns a session's events into the protocol's updates."""

    def __init__(self, editor: Editor, cards: CallCards, asker: EditorAsker) -> None:
        self._editor = editor
        self._cards = cards
        self._asker = asker

    async def play(self, session: Session, events: AsyncIterator[Event]) -> Result:
        """Show one turn, and return its result."""
        streamed = []
        mode = session.agent.settings.mode
        async for event in events:
            await self._show(event)
            if isinstance(event, Text) and event.subagent is None:
                streamed.append(event.text)
            if session.agent.settings.mode != mode:  # As when a plan is approved.
                mode = session.agent.settings.mode
                await self._editor.update(schema.CurrentModeUpdate(current_mode_id=mode))
        assert isinstance(event, Result)
        await self._cards.abandon(except_for=event.question)
        if answer := unsaid_answer(event.text, "".join(streamed)):
            await self._editor.say(answer)
        await self._show_usage(await session.status())
        return event

    async def _show(self, event: Event) -> None:
        """A `Denial` needs nothing, since the call's result repeats it."""
        match event:
            case Text(subagent=None):
                await self._editor.stream(event.text)
            case Text():
                await self._editor.think(event.text)
            case ToolCall():
                await self._cards.start(event)
            case ToolResult():
                await self._cards.finish(event)
            case Question():
                self._asker.catch_up(event)
            case Notice(level="progress"):
                await self._editor.think(f"{event.text}\n\n")
            case Notice():
                await self._editor.notify(event.text, event.level)

    async def _show_usage(self, status: SessionStatus) -> None:
        if status.context_window:
            cost = schema.Cost(amount=status.usage.cost_usd, currency="USD")
            usage = schema.UsageUpdate(
                used=status.context_tokens, size=status.context_window, cost=cost
            )
            await self._editor.update(usage)


def unsaid_answer(answer: str, streamed: str) -> str:
    """A turn's answer, if the model did not stream it: a command's, or a structured result."""
    if "".join(answer.split()) in "".join(streamed.split()):
        return ""
    if answer.startswith(("{", "[")):
        return fenced(answer)
    return answer
