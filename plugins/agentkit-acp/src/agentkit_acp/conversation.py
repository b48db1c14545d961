"""One of the protocol's sessions: its prompts, and the turns that they start.

A turn is a task of its own, because it need not match one prompt. A parked question starts one when
its run is loaded, and a turn that asks by message goes on through the prompt that answers.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from acp import RequestError, schema

from agentkit import Mode, Session, UsageError
from agentkit.events import Event
from agentkit.runs import Run
from agentkit_acp import slash_commands
from agentkit_acp.calls import CallCards
from agentkit_acp.editor import DismissedError, Editor
from agentkit_acp.endings import as_request_errors, conclude
from agentkit_acp.held_run import HeldRun
from agentkit_acp.history import Replay
from agentkit_acp.mcp_servers import EditorServers
from agentkit_acp.modes import mode_state
from agentkit_acp.prompts import Block, Prompt
from agentkit_acp.questions import EditorAsker
from agentkit_acp.relay import Relay
from agentkit_acp.text import escaped

Ending = schema.StopReason | RequestError
Work = Callable[[], Awaitable[schema.StopReason]]

# How long a turn gets to park its question, once the editor has left.
_PARKING_SECONDS = 5


class Conversation:
    """Runs one turn at a time. The first is its greeting, which waits for `begin`."""

    def __init__(self, run: HeldRun, servers: EditorServers, editor: Editor) -> None:
        self._run = run
        self._servers = servers
        self._editor = editor
        self._cards = CallCards(editor, run.session.agent.files)
        self._asker = EditorAsker(editor, self._cards, self.cancel)
        self._relay = Relay(editor, self._cards, self._asker)
        run.asker = self._asker
        self._has_begun = asyncio.Event()
        self._prompting = asyncio.Lock()
        self._cancellations = 0
        self._is_cancelled = False
        self._is_prompt_waiting = False
        self._asking_for_trust: asyncio.Task[None] | None = None
        self._turn = asyncio.create_task(self._attempt(self._greet))

    @property
    def modes(self) -> schema.SessionModeState:
        return mode_state(self._run.session.agent.settings.mode)

    async def replay(self, run: Run) -> None:
        await Replay(run, self._editor, self._cards).play()

    def begin(self) -> None:
        """Note that the editor now has the session's id. It drops updates that come sooner."""
        self._has_begun.set()

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        """Start a turn, or answer the question of the one under way. Prompts queue."""
        cancellations_before = self._cancellations
        async with self._prompting:
            try:
                await self._until_turn_ends_or_asks()
                if self._cancellations > cancellations_before:
                    return "cancelled"
                if self._turn.done():
                    self._is_cancelled = False
                    self._turn = asyncio.create_task(self._attempt(partial(self._send, blocks)))
                else:
                    self._asker.reply(_words_alone(blocks))
                return await self._await_ending()
            except asyncio.CancelledError:  # The editor has withdrawn this very request.
                await self.cancel()
                raise

    async def cancel(self) -> None:
        """End the turn under way, and any prompts that wait for it."""
        self._cancellations += 1
        self._is_cancelled = True
        self._asker.wants_reply.clear()
        if self._asking_for_trust:
            self._asking_for_trust.cancel()
        await self._run.session.interrupt()

    async def set_mode(self, mode: str) -> None:
        async with self._run.use() as session:
            await session.set_mode(cast("Mode", mode))  # It refuses any other word.

    async def close(self) -> None:
        await self.cancel()
        self._has_begun.set()
        await asyncio.wait([self._turn])
        await self._run.close()

    async def leave(self) -> None:
        """Close for an editor that has gone. An open question parks, to be asked again."""
        self._asker.editor_has_left()
        if self._asker.is_unanswered:
            await asyncio.wait([self._turn], timeout=_PARKING_SECONDS)
        await self.close()

    # Waiting for a turn.

    async def _until_turn_ends_or_asks(self) -> None:
        """Wait until the turn has ended, or needs the person's next prompt."""
        while not (self._turn.done() or self._asker.wants_reply.is_set()):
            wanting = asyncio.create_task(self._asker.wants_reply.wait())
            try:
                await asyncio.wait([self._turn, wanting], return_when="FIRST_COMPLETED")
            finally:
                wanting.cancel()

    async def _await_ending(self) -> schema.StopReason:
        self._is_prompt_waiting = True
        try:
            await self._until_turn_ends_or_asks()
        finally:
            self._is_prompt_waiting = False
        if self._is_cancelled:  # The protocol asks for this, however the turn then ended.
            return "cancelled"
        if not self._turn.done():
            return "end_turn"
        ending = self._turn.result()
        if isinstance(ending, RequestError):
            raise ending
        return ending

    async def _attempt(self, work: Work) -> Ending:
        """Do a turn's work. A failure that no prompt will report is shown as a message."""
        try:
            with as_request_errors(self._run.session.scrub):
                return await work()
        except RequestError as error:
            if self._is_cancelled or not self._is_prompt_waiting:
                await self._editor.say(escaped(str(error)))
            return error

    # The kinds of work.

    async def _greet(self) -> schema.StopReason:
        await self._has_begun.wait()
        status = await self._run.session.status()
        await self._editor.update(slash_commands.listing(status.commands))
        for warning in self._servers.warnings:
            await self._editor.notify(self._run.session.scrub(warning))
        if self._run.session.question is None:
            return "end_turn"
        await self._settle_trust()
        async with self._run.use() as session:
            return await self._play(session, session.answer())

    async def _send(self, blocks: Sequence[Block]) -> schema.StopReason:
        await self._settle_trust()
        mode_shown = self._run.session.agent.settings.mode
        async with self._run.use() as session:
            mode = session.agent.settings.mode
            if mode != mode_shown:  # Another process has had the run.
                await self._editor.update(schema.CurrentModeUpdate(current_mode_id=mode))
            with TemporaryDirectory(prefix="agentkit-acp-") as scratch:
                prompt = Prompt(blocks, session.agent.files, Path(scratch))
                if prompt.typed.strip() == slash_commands.UNDO:
                    return await self._undo(session)
                if prompt.typed.strip() == slash_commands.DIFF:
                    await self._editor.say(slash_commands.diff(session))
                    return "end_turn"
                events = _turn_for(prompt, session)  # This reads the attachments at once.
            return await self._play(session, events)

    async def _undo(self, session: Session) -> schema.StopReason:
        if self._is_cancelled:
            return "cancelled"
        for sentence in await slash_commands.undo(session):
            await self._editor.say(escaped(sentence))
        return "end_turn"

    async def _settle_trust(self) -> None:
        if self._is_cancelled:
            return
        asking = self._servers.ask_for_trust(self._editor, self._run.session.scrub)
        self._asking_for_trust = asyncio.create_task(asking)
        await asyncio.wait([self._asking_for_trust])
        if not self._asking_for_trust.cancelled():
            try:
                self._asking_for_trust.result()
            except DismissedError:
                await self.cancel()

    async def _play(self, session: Session, events: AsyncIterator[Event]) -> schema.StopReason:
        if self._is_cancelled:  # It came while there was no turn for the session to interrupt.
            return "cancelled"
        result = await self._relay.play(session, events)
        return await conclude(result, self._editor)


def _turn_for(prompt: Prompt, session: Session) -> AsyncIterator[Event]:
    if prompt.typed.strip() == slash_commands.COMPACT:
        return session.compact()
    if slash_commands.is_command(prompt.typed):
        return session.command(prompt.typed, piped=prompt.piped, attach=prompt.attachments)
    return session.send(prompt.typed, piped=prompt.piped, attach=prompt.attachments)


def _words_alone(blocks: Sequence[Block]) -> str:
    texts = []
    for block in blocks:
        if not isinstance(block, schema.TextContentBlock):
            raise UsageError("A question waits. Answer it in words alone, and send files after.")
        texts.append(block.text)
    return "\n".join(texts)
