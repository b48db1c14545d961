"""Engines that a server starts before they are asked for.

A spare is a bare process. Nothing has connected to it, and it has been sent nothing. A run takes
one only if its own launch, made from the config, secrets and plugins of that moment, would start
the very same process. So a wrong guess costs time, and nothing else.
"""

import asyncio
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from agentkit.engine.contract import Launch
from agentkit.engine.process import EngineProcess
from agentkit.errors import EngineError
from agentkit.runs.record import id_pattern

# Starting takes a whole core, so the run that has just begun or ended goes first.
_DELAY_SECONDS = 0.25
# A spare for a resume holds a copy of the conversation, which must not long outlast its run.
_RESUME_SECONDS = 15 * 60

_log = logging.getLogger("agentkit.serve")


class _Spare:
    """Starts a process soon, and ends it unless it is handed over. Cancel `task` to end it now."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.is_reserved = False
        self._process: EngineProcess | None = None
        self.task = asyncio.create_task(self._keep())

    @property
    def is_for_resuming(self) -> bool:
        return self.launch.id_pattern is None

    def hand_over(self, launch: Launch) -> EngineProcess | None:
        """The process, if it has started and fits the launch."""
        process = self._process
        if process and process.fits(replace(launch, id_pattern=self.launch.id_pattern)):
            self._process = None
            return process
        return None

    async def _keep(self) -> None:
        await asyncio.sleep(_DELAY_SECONDS)
        pattern = self.launch.id_pattern
        if pattern and any(self.launch.folder.parent.glob(pattern)):
            return  # Its searches would see that other run's files.
        try:
            # Without it the run starts its own, and says why if that fails too.
            with suppress(EngineError, TimeoutError):
                self._process = await EngineProcess.start(self.launch)
                async with asyncio.timeout(_RESUME_SECONDS if self.is_for_resuming else None):
                    await self._process.wait()
        finally:
            process = self._process
            self._process = None
            if process:
                await process.close()


class Spares:
    """At most `limit` spares: for each agent's next run, and for the latest run's resume."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._waiting: list[_Spare] = []
        """Oldest first."""
        self._tasks: set[asyncio.Task[None]] = set()
        """Theirs, and those of the spares that are still ending."""

    def expect_run_like(self, launch: Launch) -> None:
        """Have a spare for the agent's next new run, taking it to be launched as this one was."""
        if stale := self._for_new_run(launch.setup.agent.name):
            self._drop(stale)
        if self._waiting and len(self._waiting) >= self.limit:
            self._drop(self._for_resuming() or self._waiting[0])
        conversation = str(uuid.uuid4())
        pattern = id_pattern(conversation)
        folder = launch.folder.with_name(pattern)  # No such folder exists, so nothing is restored.
        self._add(replace(launch, conversation=conversation, id_pattern=pattern, folder=folder))

    def expect_resume(self, launch: Launch) -> None:
        """Have a spare for a run's next turn, unless one for new runs would have to make way."""
        if earlier := self._for_resuming():
            self._drop(earlier)
        self._add(launch)

    @contextmanager
    def reserving(self, agent: str) -> Iterator[str | None]:
        """Yield the conversation id that a new run of the agent must have, to take its spare."""
        spare = self._for_new_run(agent)
        if spare is None:
            yield None
            return
        spare.is_reserved = True
        try:
            yield spare.launch.conversation
        finally:
            self._drop(spare)  # If the run never took it, its id is used up all the same.

    def take(self, launch: Launch) -> EngineProcess | None:
        """The spare for this launch's conversation, if it fits. One that does not is ended."""
        process = None
        for spare in self._waiting:
            if spare.launch.conversation == launch.conversation:
                process = spare.hand_over(launch)
                self._drop(spare)
                break
        _log.info("engine", extra={"fields": {"run": launch.folder.name, "spare": bool(process)}})
        return process

    async def close(self) -> None:
        """End every spare, and start no more."""
        self.limit = 0
        for spare in list(self._waiting):
            self._drop(spare)
        if self._tasks:
            await asyncio.wait(self._tasks)

    def _for_new_run(self, agent: str) -> _Spare | None:
        for spare in self._waiting:
            is_free = not (spare.is_for_resuming or spare.is_reserved)
            if is_free and spare.launch.setup.agent.name == agent:
                return spare
        return None

    def _for_resuming(self) -> _Spare | None:
        return next((spare for spare in self._waiting if spare.is_for_resuming), None)

    def _add(self, launch: Launch) -> None:
        if len(self._waiting) >= self.limit:
            return
        spare = _Spare(launch)
        self._waiting.append(spare)
        self._tasks.add(spare.task)
        spare.task.add_done_callback(self._tasks.remove)
        spare.task.add_done_callback(lambda _task: self._drop(spare))

    def _drop(self, spare: _Spare) -> None:
        if spare in self._waiting:
            self._waiting.remove(spare)
            spare.task.cancel()
