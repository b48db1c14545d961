"""Engines that a server starts before they are asked for.

A spare is a bare process. Nothing has connected to it, and it has been sent nothing. A run takes
one only if its own launch, made from the config, secrets and plugins of that moment, would start
the very same process. So a wrong guess costs time, and nothing else.
"""

import asyncio
import uuid
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentkit.engine.contract import Launch
from agentkit.engine.process import EngineProcess
from agentkit.errors import EngineError
from agentkit.runs.record import id_pattern

# Starting takes a whole core, so the run that has just begun or ended goes first.
_DELAY_SECONDS = 0.25
_FOR_RESUMING = ""
"""The key of the one spare that is for an existing run. The others' are their agents' names."""


@dataclass
class _Spare:
    """A process that is running or about to be, and the launch that it is for."""

    launch: Launch
    starting: asyncio.Task[None] = field(init=False)
    process: EngineProcess | None = None
    is_reserved: bool = False

    async def start_soon(self) -> None:
        await asyncio.sleep(_DELAY_SECONDS)
        pattern = self.launch.id_pattern
        if pattern and any(self.launch.folder.parent.glob(pattern)):
            return  # Its searches would see that other run's files.
        with suppress(EngineError):  # The run starts its own, and says why if that fails too.
            self.process = await EngineProcess.start(self.launch)

    async def end(self) -> None:
        self.starting.cancel()
        await asyncio.wait([self.starting])
        if self.process:
            await self.process.close()


class Spares:
    """At most `limit` spares: for each agent's next run, and for the run that was let go last."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._spares: dict[str, _Spare] = {}
        """Oldest first."""
        self._tasks: set[asyncio.Task[None]] = set()

    def expect_run_like(self, launch: Launch) -> None:
        """Have a spare for the agent's next new run, taking it to be launched as this one was."""
        conversation = str(uuid.uuid4())
        pattern = id_pattern(conversation)
        folder = launch.folder.with_name(pattern)  # No such folder exists, so nothing is restored.
        guess = replace(launch, conversation=conversation, id_pattern=pattern, folder=folder)
        self._add(launch.setup.agent.name, guess)

    def expect_resume(self, launch: Launch) -> None:
        """Have a spare for a run's next turn, unless one for new runs would have to make way."""
        if _FOR_RESUMING in self._spares or len(self._spares) < self.limit:
            self._add(_FOR_RESUMING, launch)

    def reserve(self, agent: str) -> str | None:
        """The id of the conversation that a new run of the agent must have, to take its spare."""
        spare = self._spares.get(agent)
        if spare is None or spare.is_reserved:
            return None
        spare.is_reserved = True
        return spare.launch.conversation

    def take(self, launch: Launch) -> EngineProcess | None:
        """The spare for this launch's conversation, if it fits. One that does not is ended."""
        for key, spare in self._spares.items():
            if spare.launch.conversation != launch.conversation:
                continue
            as_guessed = replace(launch, id_pattern=spare.launch.id_pattern)
            if spare.process and spare.process.fits(as_guessed):
                del self._spares[key]
                return spare.process
            self._drop(key)
            break
        return None

    async def close(self) -> None:
        """End every spare, and start no more."""
        self.limit = 0
        for key in list(self._spares):
            self._drop(key)
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _add(self, key: str, launch: Launch) -> None:
        if not self.limit:
            return
        if key in self._spares:
            self._drop(key)
        if len(self._spares) >= self.limit:
            self._drop(_FOR_RESUMING if _FOR_RESUMING in self._spares else next(iter(self._spares)))
        spare = _Spare(launch)
        spare.starting = self._track(spare.start_soon())
        self._spares[key] = spare

    def _drop(self, key: str) -> None:
        self._track(self._spares.pop(key).end())

    def _track(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.remove)
        return task
