"""Turns, one at a time, each seen as a stream of events."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable

from agentkit.errors import describe
from agentkit.events import Event, Notice, Result, Text
from agentkit.supervision.rig import Rig
from agentkit.supervision.turn import Turn, Work


class Turns:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.lock = asyncio.Lock()
        self._tasks: dict[asyncio.Task[None], Turn] = {}

    async def stream(self, work: Work, timeout: float | None = None) -> AsyncIterator[Event]:
        """A turn runs in a task of its own, so that a slow reader holds nothing up."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        turn = Turn(self._rig, timeout)
        task = asyncio.create_task(self._play(turn, work, events.put_nowait))
        self._tasks[task] = turn
        task.add_done_callback(self._tasks.pop)
        task.add_done_callback(lambda _task: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
            task.result()
        finally:
            if not task.done():  # The reader has left.
                turn.interrupt()
                await asyncio.wait([task])

    def interrupt(self) -> None:
        for turn in self._tasks.values():
            turn.interrupt()

    async def close(self) -> None:
        self.interrupt()
        if self._tasks:
            await asyncio.wait(list(self._tasks))

    async def _play(self, turn: Turn, work: Work, deliver: Callable[[Event], None]) -> None:
        async with self.lock:
            heard: asyncio.Queue[Event] = asyncio.Queue()
            self._rig.recorder.begin_turn(heard.put_nowait)
            async with asyncio.TaskGroup() as group:
                group.create_task(self._relay(heard, deliver))
                heard.put_nowait(await turn.play(work))

    async def _relay(self, heard: asyncio.Queue[Event], deliver: Callable[[Event], None]) -> None:
        """The agent hears of each event first, in order."""
        event = None
        while not isinstance(event, Result):
            event = await heard.get()
            try:
                outcome = (
                    None if isinstance(event, Text) else self._rig.state.setup.agent.on_event(event)
                )
                if inspect.isawaitable(outcome):
                    await outcome
            except Exception as error:
                text = self._rig.recorder.clean(f"The agent's on_event failed: {describe(error)}")
                deliver(Notice(text=text, level="warning"))
            deliver(event)
