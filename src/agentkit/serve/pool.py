"""The runs that a server holds open."""

import asyncio
import logging
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentkit.asking import Answer
from agentkit.errors import AgentkitError, UsageError, nearest
from agentkit.events import Event, Result
from agentkit.project.files.workspace import Workspace
from agentkit.project.setup import Project, Setup, set_up
from agentkit.runs import Run, find_run
from agentkit.runs.folder import no_run
from agentkit.runs.record import Record
from agentkit.serve.bodies import (
    Message,
    Narrowing,
    NewRun,
    NextMessage,
    RefusalError,
    Reply,
    Turn,
    within_project,
)
from agentkit.serve.event_log import EventLog
from agentkit.session import Session
from agentkit.spec.settings import Settings

_log = logging.getLogger("agentkit.serve")


@dataclass
class PooledSession:
    session: Session
    closing: AsyncExitStack
    turn: asyncio.Task[None] | None = None
    used: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class EventCursor:
    """Where a turn's events begin."""

    run: str
    after: int


class SessionPool:
    def __init__(
        self, workspace: Workspace, only: Sequence[str], *, max_live: int, idle_seconds: float
    ) -> None:
        self.workspace, self.event_log = workspace, EventLog(workspace)
        self.held: dict[str, PooledSession] = {}
        self._only, self._max_live, self._idle_seconds = only, max_live, idle_seconds
        self._changing = asyncio.Lock()
        self._releasing: dict[str, asyncio.Task[None]] = {}
        self._answered: set[str] = set()
        """Questions whose answer is on its way."""
        self._is_closing = False
        catalog = Project.load(workspace).catalog
        for name in set(only) - set(catalog.names):
            raise UsageError(f"No agent is named '{name}'. {nearest(name, catalog.names)}")
        self.agents = {
            e.spec.name: e.spec for e in catalog.entries if e.spec.name in only or not only
        }

    def setup_of(self, agent: str) -> Setup:
        """An agent as the project has it now, with no request's say."""
        self._require(agent)
        return set_up(Project.load(self.workspace), agent, no_run(self.workspace))

    def serves(self, run: Run) -> bool:
        return not self._only or run.agent in self._only

    def find(self, ref: str) -> Run:
        try:
            run = find_run(ref, self.workspace.root)
        except UsageError as error:
            raise RefusalError(404, str(error)) from None
        if not self.serves(run):
            raise RefusalError(404, "That run's agent is not served here.")
        return run

    def usual(self, agent: str) -> Settings:
        return self.setup_of(agent).settings

    async def start(self, body: NewRun, *, keep: bool = True) -> EventCursor:
        """With `keep`, the engine stays up for a while, for the next message."""
        self._require(body.agent)
        options = self._options(body.agent, body)
        async with self._changing:
            held = await self._hold(Session.open(body.agent, schema=body.result_schema, **options))
            return self._play(held, lambda session: _send(session, body), keep=keep)

    async def send(self, run: Run, body: NextMessage) -> EventCursor:
        saved = Record.load(run.folder).options
        body.settings = within_project(saved, body.settings, self.usual(run.agent))
        more = {"fork": body.fork, "schema": body.result_schema}
        return await self.act(
            run, body, lambda s: _send(s, body), **{k: v for k, v in more.items() if v}
        )

    async def answer(self, run: Run, body: Reply) -> EventCursor:
        held = self.held.get(run.id)
        if (
            run.question is None
            or run.question.id != body.question
            or body.question in self._answered
        ):
            raise RefusalError(409, "That question is no longer open.")
        self._answered.add(body.question)
        try:
            if held and held.turn and held.session.agent.settings.on_ask != "wait":
                await asyncio.wait([held.turn])  # It has asked, and is still parking.
            elif run.status == "running":  # It is waiting now, here or in another process.
                run.post_answer(Answer(body.answer))  # From here the file refuses a second.
                self._answered.discard(body.question)
                return EventCursor(run.id, self.event_log.end(run.id))
            reply = Answer(body.answer)
            cursor = await self.act(run, body, lambda s: s.answer(reply, to=body.question))
        except BaseException:
            self._answered.discard(body.question)
            raise
        # A turn can end before it uses the answer, on a spent budget. Then another may be given.
        turn = self.held[run.id].turn
        assert turn
        turn.add_done_callback(lambda _turn: self._answered.discard(body.question))
        return cursor

    def never_waiting(self, agent: str) -> Narrowing:
        """For a caller who hears of a question only when the run has parked."""
        return Narrowing(on_ask="park" if self.usual(agent).on_ask == "wait" else None)

    def end_cut_turn(self, run: Run) -> None:
        """A server that was killed wrote no result, and its clients would wait for one."""
        if (
            run.status != "running"
            and run.id not in self.held
            and self.event_log.ends_mid_turn(run.id)
        ):
            result = Result(run=run.id, agent=run.agent, status="interrupted", usage=run.usage)
            self.event_log.add(run.id, result)

    async def act(
        self, run: Run, body: Turn, begin: Callable[[Session], AsyncIterator[Event]], **more: Any
    ) -> EventCursor:
        options = self._options(run.agent, body)
        async with self._changing:
            return self._play(await self._resumed(run, {**options, **more}), begin, keep=True)

    async def session_of(self, run: Run) -> Session:
        async with self._changing:
            return (
                self.held.get(run.id) or await self._resumed(run, self._options(run.agent, Turn()))
            ).session

    def release(self, id: str) -> None:
        """Let a run go. It is resumed when it is next wanted."""
        if held := self.held.pop(id, None):
            self._releasing[id] = task = asyncio.create_task(_close(held))
            task.add_done_callback(lambda _task: self._releasing.pop(id, None))

    async def release_idle_ones(self) -> None:
        while True:
            await asyncio.sleep(min(1, self._idle_seconds))
            for id, held in list(self.held.items()):
                if not held.turn and time.monotonic() - held.used > self._idle_seconds:
                    self.release(id)

    async def close(self) -> None:
        self._is_closing = True
        async with self._changing:
            for id in list(self.held):
                self.release(id)
            await asyncio.gather(*self._releasing.values())
        self.event_log.close()

    def _require(self, agent: str) -> None:
        if agent not in self.agents:
            raise RefusalError(
                404, f"No such agent is served here. {nearest(agent[:99], self.agents)}"
            )

    def _options(self, agent: str, body: Turn) -> dict[str, Any]:
        is_plain = not body.settings.model_dump(exclude_none=True)
        given = {} if is_plain else body.settings.within(self.usual(agent))
        return {"project": self.workspace.root, **given}

    async def _resumed(self, run: Run, options: dict[str, Any]) -> PooledSession:
        if not options.get("fork"):
            held = self.held.get(run.id)
            if held and held.turn:
                raise RefusalError(
                    409, "The run is busy with another message. Wait, or interrupt it."
                )
            if held and options.keys() == {"project"}:
                return held
            self.release(run.id)
            if closing := self._releasing.get(run.id):
                await asyncio.wait([closing])
            if run.is_open:
                raise RefusalError(409, "The run is open in another process.")
        return await self._hold(Session.resume(run.id, **options))

    async def _hold(self, opening: AbstractAsyncContextManager[Session]) -> PooledSession:
        if self._is_closing:
            raise RefusalError(503, "The server is stopping.")
        if len(self.held) >= self._max_live:
            idle = sorted((held.used, id) for id, held in self.held.items() if not held.turn)
            if not idle:
                raise RefusalError(
                    429, f"{self._max_live} runs are live, the most allowed. Try later."
                )
            self.release(idle[0][1])
        closing = AsyncExitStack()
        session = await closing.enter_async_context(opening)
        self.held[session.id] = PooledSession(session, closing)
        return self.held[session.id]

    def _play(
        self, held: PooledSession, begin: Callable[[Session], AsyncIterator[Event]], *, keep: bool
    ) -> EventCursor:
        id = held.session.id
        try:
            events = begin(held.session)
        except BaseException:
            self.release(id)
            raise

        async def play() -> None:
            status = "failed"
            try:
                async for event in events:
                    status = (
                        getattr(event, "status", "failed") if event.type == "result" else status
                    )
                    self.event_log.add(id, event)
            except OSError:
                self.event_log.close_run(id)
            finally:
                held.turn, held.used = None, time.monotonic()
                _log.info(
                    "turn",
                    extra={
                        "fields": {"run": id, "agent": held.session.agent.name, "status": status}
                    },
                )
                # A run that waits or has stopped may next be taken up by another process.
                if (not keep or status != "done") and self.held.get(id) is held:
                    self.release(id)

        held.turn = asyncio.create_task(play())
        return EventCursor(id, self.event_log.end(id))


def _send(session: Session, body: Message) -> AsyncIterator[Event]:
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index, attachment in enumerate(body.attachments):
            files = session.agent.files
            if "\0" in attachment.name or files.is_denied(files.project / attachment.name):
                raise UsageError(f"{attachment.name} is a denied path, and cannot be attached.")
            paths.append(
                Path(folder, str(index), Path(attachment.name).name.strip(".")[-100:] or "file")
            )
            paths[-1].parent.mkdir()
            paths[-1].write_bytes(attachment.content)
        begin = session.command if body.is_command else session.send
        return begin(body.prompt, piped=body.piped, attach=paths)


async def _close(held: PooledSession) -> None:
    if turn := held.turn:
        await held.session.interrupt()
        await asyncio.wait([turn])
    with suppress(AgentkitError):
        await held.closing.aclose()
