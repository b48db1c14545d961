"""The sessions that a server holds open, and the turns that it runs in them."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from agentkit.engine.spares import Spares
from agentkit.errors import AgentkitError, RunBusyError, UsageError, nearest
from agentkit.events import Event, Result
from agentkit.inbox import needs_resuming, resuming
from agentkit.inbox.questions import Inbox
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.setup import Setup, set_up
from agentkit.runs import Run, list_runs, locks
from agentkit.runs.event_log import ends_mid_turn, latest_id
from agentkit.runs.folder import no_run
from agentkit.runs.sources import owned_elsewhere
from agentkit.serve.attachments import send_with_attachments
from agentkit.serve.bodies import (
    Narrowing,
    NewRun,
    NextMessage,
    RefusalError,
    Reply,
    Turn,
    within_project,
)
from agentkit.serve.callers import Caller
from agentkit.serve.following import Followers, expect_outside_turn
from agentkit.serve.sessions import ServedSession, expect_first_run
from agentkit.session import Session
from agentkit.spec.settings import Settings
from agentkit.supervision.state import NO_TURN

Begin = Callable[[Session], AsyncIterator[Event]]
"""Begins a turn in a session."""

_NO_RUN = "No one run of this token's agents has that id. List them, and give a whole id."

_log = logging.getLogger("agentkit.serve")


@dataclass
class PooledSession:
    """A session that the server holds. It is either in a `turn`, or `idling`."""

    session: Session
    closing: AsyncExitStack
    turn: asyncio.Task[None] | None = None
    idling: asyncio.Task[None] | None = None
    used: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class EventCursor:
    """Where a turn's events begin."""

    run: str
    after: int


class SessionPool:
    """Opens a run's session when a request needs it, and closes it once it has been idle."""

    def __init__(
        self,
        workspace: Workspace,
        only: Sequence[str],
        *,
        max_live: int,
        idle_seconds: float,
        spares: int = 0,
    ) -> None:
        self.workspace = workspace
        self.held: dict[str, PooledSession] = {}
        self.inbox = Inbox(workspace)
        self.followers = Followers(self.inbox, self._holds)
        self.is_closing = False
        self._spares = Spares(spares)
        self._only = only
        self._max_live = max_live
        self._idle_seconds = idle_seconds
        self._changing = asyncio.Lock()
        self._releasing: dict[str, asyncio.Task[None]] = {}
        catalog = Project.load(workspace).catalog
        for name in set(only) - set(catalog.names):
            raise UsageError(catalog.why_missing(name))
        specs = [entry.spec for entry in catalog.entries]
        self.agents = {spec.name: spec for spec in specs if spec.name in only or not only}

    async def start_spares(self) -> None:
        """Have spare engines for the agents that were named, or else for the one used last."""
        likely = list(self._only)
        if not likely:
            newest = next(list_runs(self.workspace.root), None)
            likely = [newest.agent if newest else "assistant"]
        for agent in likely[: self._spares.limit]:
            await expect_first_run(self._spares, self.workspace, agent)

    def setup_of(self, agent: str) -> Setup:
        """An agent as the project has it now, without any request's settings."""
        self._require(agent)
        return set_up(Project.load(self.workspace), agent, no_run(self.workspace))

    def agents_for(self, caller: Caller) -> list[str]:
        """The names of the served agents that the caller may use, in order."""
        return sorted(filter(caller.may_use, self.agents))

    def shows_all(self, caller: Caller) -> bool:
        return not self._only and caller.agents is None

    def shows(self, agent: str, caller: Caller) -> bool:
        """Whether the caller may see an agent's runs. That agent need not be installed."""
        return self._serves(agent) and caller.may_use(agent)

    def find(self, ref: str, caller: Caller) -> Run:
        """A run, by id, unique prefix or `last`, if it is served and the caller may use it."""
        if ref == "last" and caller.agents is not None:
            ref = self._newest_for(caller)
        try:
            run = self.inbox.find(ref)
        except UsageError as error:
            # The error suggests other runs, which may be of any agent.
            raise RefusalError(404, str(error) if caller.agents is None else _NO_RUN) from None
        if not self._serves(run.agent):
            raise RefusalError(404, "That run's agent is not served here.")
        caller.require_agent(run.agent)
        return run

    def usual(self, agent: str) -> Settings:
        """The agent's settings in this project."""
        return self.setup_of(agent).settings

    def never_waiting(self, agent: str) -> Narrowing:
        """Settings for a caller who hears of a question only when the run has parked."""
        return Narrowing(on_ask="park" if self.usual(agent).on_ask == "wait" else None)

    async def start(self, body: NewRun, *, keep: bool = True) -> EventCursor:
        """Begin a run. With `keep`, the engine stays up for a while, for the next message."""
        self._require(body.agent)
        options = self._options(body.agent, body)
        async with self._changing:
            opening = ServedSession.open_with(
                self._spares, self.workspace, body.agent, body.result_schema, options
            )
            held = await self._hold(opening)
            return self._start_turn(held, partial(send_with_attachments, body=body), keep=keep)

    async def send(self, run: Run, body: NextMessage) -> EventCursor:
        """Send another message to a run, or to a fork of it."""
        if run.owner and not body.fork:
            raise owned_elsewhere(run.id, run.owner)
        body.settings = within_project(run.options, body.settings, self.usual(run.agent))
        more: dict[str, Any] = {}
        if body.fork:
            more["fork"] = True
        if body.result_schema:
            more["schema"] = body.result_schema
        return await self.act(run, body, partial(send_with_attachments, body=body), **more)

    async def steer(self, run: Run, text: str) -> None:
        """A turn's mode cannot be tightened for one message, so a looser run takes none."""
        if within_project(run.options, Narrowing(), self.usual(run.agent)).mode:
            raise RefusalError(403, "That run's mode is looser than the project's. Send a message.")
        held = self.held.get(run.id)
        if not (held and held.turn):
            raise RunBusyError(NO_TURN)
        await held.session.steer(text)

    async def answer(self, run: Run, body: Reply, caller: Caller, *, route: str) -> EventCursor:
        """Answer through the inbox, and carry the run on here unless another process does.

        The answer is recorded under the token's name, or for the owner under that of the `route`.
        """
        caller.require("answer")
        if body.settings.mode or body.settings.model:
            caller.require("run")
        self._options(run.agent, body)  # A refused setting must not cost the answer.
        answer = body.as_answer(by=caller.name or route)
        cursor = EventCursor(run.id, latest_id(run.folder))
        run = await asyncio.to_thread(self.inbox.answer, run.id, answer, body.question)
        if await asyncio.to_thread(needs_resuming, run):
            with resuming(run):
                return await self.act(run, body, lambda session: session.answer(to=body.question))
        if not self._holds(run.id) and latest_id(run.folder) == cursor.after:
            expect_outside_turn(run)
        return cursor

    async def act(self, run: Run, body: Turn, begin: Begin, **more: Any) -> EventCursor:
        """Run a turn in an existing run, resuming it if need be."""
        options = self._options(run.agent, body)
        async with self._changing:
            held = await self._resumed(run, {**options, **more})
            return self._start_turn(held, begin, keep=True)

    async def session_of(self, run: Run) -> Session:
        """A run's session, resumed if need be, without beginning a turn."""
        async with self._changing:
            held = self.held.get(run.id)
            if held is None:
                held = await self._resumed(run, {})
                held.idling = asyncio.create_task(self._release_when_idle(held))
            return held.session

    def release(self, id: str) -> None:
        """Let a run go. It is resumed when it is next wanted."""
        if held := self.held.pop(id, None):
            task = asyncio.create_task(_close(held))
            task.add_done_callback(lambda _task: self._releasing.pop(id, None))
            self._releasing[id] = task

    async def close(self) -> None:
        self.is_closing = True
        await self._spares.close()
        async with self._changing:
            for id in list(self.held):
                self.release(id)
            await asyncio.gather(*self._releasing.values())
        self.followers.close()

    def _serves(self, agent: str) -> bool:
        return not self._only or agent in self._only

    def _newest_for(self, caller: Caller) -> str:
        for run in list_runs(self.workspace.root):
            if self.shows(run.agent, caller):
                return run.id
        raise RefusalError(404, _NO_RUN)

    def _holds(self, id: str) -> bool:
        return id in self.held or id in self._releasing

    def _require(self, agent: str) -> None:
        if agent not in self.agents:
            hint = nearest(agent[:99], self.agents)
            raise RefusalError(404, f"No such agent is served here. {hint}")

    def _options(self, agent: str, body: Turn) -> dict[str, Any]:
        """The request's settings, as keywords. Raises `RefusalError` if any is too loose."""
        if not body.settings.model_dump(exclude_none=True):
            return {}
        return body.settings.within(self.usual(agent))

    async def _resumed(self, run: Run, options: dict[str, Any]) -> PooledSession:
        """A session for the run: the one that is held, unless `options` need a new one."""
        if not options.get("fork"):
            held = self.held.get(run.id)
            if held and held.turn:
                raise RunBusyError("The run is busy with another message. Wait, or interrupt it.")
            if held and not options:
                return held
            self.release(run.id)
            if closing := self._releasing.get(run.id):
                await asyncio.wait([closing])
            if not locks.can_be_held(run.folder):
                raise RunBusyError("The run is open in another process.")
        return await self._hold(
            ServedSession.resume_with(self._spares, self.workspace, run.id, options)
        )

    async def _hold(self, opening: AbstractAsyncContextManager[Session]) -> PooledSession:
        """Open a session and add it to the pool."""
        if self.is_closing:
            raise RefusalError(503, "The server is stopping.")
        if len(self.held) >= self._max_live:
            self._make_room()
        closing = AsyncExitStack()
        session = await closing.enter_async_context(opening)
        self.held[session.id] = PooledSession(session, closing)
        return self.held[session.id]

    def _make_room(self) -> None:
        """Let go of the session that has been idle for longest."""
        idle = [held for held in self.held.values() if not held.turn]
        if not idle:
            raise RefusalError(429, f"{self._max_live} runs are live, the most allowed. Try later.")
        self.release(min(idle, key=lambda held: held.used).session.id)

    def _start_turn(self, held: PooledSession, begin: Begin, *, keep: bool) -> EventCursor:
        """Begin a turn in the background, and return where its events will start."""
        id = held.session.id
        try:
            events = begin(held.session)
        except BaseException:
            self.release(id)
            raise
        if held.idling:
            held.idling.cancel()
        held.turn = asyncio.create_task(self._run_turn(held, events, keep=keep))
        self.followers.wake(id)
        return EventCursor(id, latest_id(held.session.agent.run.folder))

    async def _run_turn(
        self, held: PooledSession, events: AsyncIterator[Event], *, keep: bool
    ) -> None:
        """Read a turn to its end. The session logs each event, and its followers are woken."""
        id = held.session.id
        folder = held.session.agent.run.folder
        began_at = latest_id(folder)
        status = "failed"
        try:
            async for event in events:
                if isinstance(event, Result):
                    status = event.status
                self.followers.wake(id)
        finally:
            if latest_id(folder) == began_at or ends_mid_turn(folder):
                self.followers.cut_off(id)
            held.turn = None
            held.used = time.monotonic()
            fields = {"run": id, "agent": held.session.agent.name, "status": status}
            _log.info("turn", extra={"fields": fields})
            if self.held.get(id) is held:
                self._after_turn(held, keep=keep and status == "done")

    def _after_turn(self, held: PooledSession, *, keep: bool) -> None:
        """Keep the session until it is idle, or release it now.

        A run that waits or has stopped may next be taken up by another process.
        """
        if keep:
            held.idling = asyncio.create_task(self._release_when_idle(held))
        else:
            self.release(held.session.id)

    async def _release_when_idle(self, held: PooledSession) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(held.session.until_wanted(), self._idle_seconds)
        held.idling = None
        self.release(held.session.id)


async def _close(held: PooledSession) -> None:
    if idling := held.idling:
        idling.cancel()
        await asyncio.wait([idling])
    if turn := held.turn:
        await held.session.interrupt()
        await asyncio.wait([turn])
    with suppress(AgentkitError):
        await held.closing.aclose()
