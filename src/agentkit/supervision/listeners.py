"""Passing each event to the agent, to plugins and to the event log, and then to the front end."""

import asyncio
import inspect
from collections.abc import Callable
from copy import deepcopy
from datetime import UTC, datetime
from functools import partial
from typing import Self

from agentkit.errors import describe
from agentkit.events import Event, Notice, Text
from agentkit.runs.event_log import log_event
from agentkit.supervision.state import RunState


class Listeners:
    """Relays one turn's events in order, in a task of its own. Leaving waits for the last.

    `deliver` is the front end's. Without one there is no turn, and nothing is logged. A listener
    that fails becomes a warning, and stops nothing.
    """

    def __init__(self, state: RunState, deliver: Callable[[Event], None] | None) -> None:
        self._state = state
        self._deliver = deliver
        self._hooks = state.plugins.implementations("agentkit_on_event")
        self._events: asyncio.Queue[tuple[Event, datetime] | None] = asyncio.Queue()
        self._warnings: set[str] = set()

    async def __aenter__(self) -> Self:
        self._relaying = asyncio.create_task(self._relay())
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        self._events.put_nowait(None)
        await self._relaying

    def emit(self, event: Event) -> None:
        self._events.put_nowait((event, datetime.now(UTC)))

    async def _relay(self) -> None:
        while item := await self._events.get():
            event, time = item
            if self._deliver and not isinstance(event, Text):
                on_event = partial(self._state.setup.agent.on_event, event)
                await self._call(on_event, "The agent's on_event")
            await self._tell_plugins(event, time)
            self._publish(event)

    def _publish(self, event: Event) -> None:
        if self._deliver:
            log_event(self._state.folder, event)
            self._deliver(event)

    async def _tell_plugins(self, event: Event, time: datetime) -> None:
        for hook in self._hooks:
            listener = partial(
                hook,
                event=deepcopy(event),  # Its arguments and data are plain dicts.
                run=self._state.folder.name,
                time=time,
                agent=self._state.record.agent,
                project=self._state.setup.workspace.root,
            )
            await self._call(listener, f"The agentkit_on_event of {hook.package}")

    async def _call(self, listener: Callable[[], object], name: str) -> None:
        try:
            outcome = listener()
            if inspect.isawaitable(outcome):
                await outcome
        except (Exception, SystemExit) as error:
            warning = self._state.scrub(f"{name} failed: {describe(error)}")
            if warning in self._warnings:
                return
            self._warnings.add(warning)
            self._state.record_fault(name, error)
            self._publish(Notice(text=warning, level="warning"))
