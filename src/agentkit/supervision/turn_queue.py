"""A session's turns, one at a time, each seen as a stream of events."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from agentkit.asking import Asker
from agentkit.errors import UsageError
from agentkit.events import Event
from agentkit.supervision.announcer import Announcer
from agentkit.supervision.listeners import Listeners
from agentkit.supervision.outcome import Outcome
from agentkit.supervision.runtime import SessionRuntime
from agentkit.supervision.state import CLOSED, RunState
from agentkit.supervision.turn import TurnRunner, Work


class TurnQueue:
    """Starts each turn when the one before it has ended."""

    def __init__(
        self, state: RunState, runtime: SessionRuntime, asker: Asker | None, announcer: Announcer
    ) -> None:
        self._state = state
        self._runtime = runtime
        self._asker = asker
        self._announcer = announcer
        self._lock = asyncio.Lock()
        self._is_closing = False
        self._turns: dict[asyncio.Task[None], asyncio.Event] = {}
        """Those that run or wait to, each with the signal that interrupts it."""

    async def stream(self, work: Work, timeout: float | None = None) -> AsyncIterator[Event]:
        """A turn runs in a task of its own, so that a slow reader holds nothing up."""
        self._require_open()
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        interruption = asyncio.Event()
        task = asyncio.create_task(self._play(work, timeout, interruption, events.put_nowait))
        self._turns[task] = interruption
        task.add_done_callback(self._turns.pop)
        task.add_done_callback(lambda _task: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            task.result()
        finally:
            if not task.done():  # The reader has left.
                interruption.set()
                await asyncio.wait([task])

    @asynccontextmanager
    async def between_turns(self) -> AsyncIterator[TurnRunner]:
        """Keep turns away, for work with no model. It cannot park, and only plugins hear of it."""
        async with self._lock, Listeners(self._state, deliver=None) as listeners:
            self._require_open()
            yield TurnRunner(
                self._state, self._runtime, self._asker, listeners.emit, may_park=False
            )

    def interrupt(self) -> None:
        for interruption in self._turns.values():
            interruption.set()

    async def close(self) -> None:
        self._is_closing = True
        self.interrupt()
        if self._turns:
            await asyncio.wait(list(self._turns))

    def _require_open(self) -> None:
        if self._is_closing:
            raise UsageError(CLOSED)

    async def _play(
        self,
        work: Work,
        timeout: float | None,
        interruption: asyncio.Event,
        deliver: Callable[[Event], None],
    ) -> None:
        async with self._lock, Listeners(self._state, deliver) as listeners:
            emit = self._announcer.before(listeners.emit)
            turn = TurnRunner(self._state, self._runtime, self._asker, emit)
            stopping = asyncio.create_task(_stop_on(interruption, turn))
            try:
                emit(await turn.run(work, timeout))
            finally:
                stopping.cancel()


async def _stop_on(interruption: asyncio.Event, turn: TurnRunner) -> None:
    await interruption.wait()
    turn.stop(Outcome("interrupted"))
