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
from agentkit.project.plugins.extensions import Extensions
from agentkit.runs.event_log import log_event
from agentkit.spec.callbacks import callback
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
                await self._tell_agents(event)
            await self._tell_plugins(event, time)
            self._publish(event)

    def _publish(self, event: Event) -> None:
        if self._deliver:
            log_event(self._state.folder, event)
            self._deliver(event)

    async def _tell_agents(self, event: Event) -> None:
        """Tell the agent and its extensions, and a delegate and its own of what it does."""
        setup = self._state.setup
        await self._call(partial(setup.agent.on_event, event), "The agent's on_event")
        await self._tell_extensions(setup.extensions, event)
        if delegate := setup.delegates.get(getattr(event, "subagent", None) or ""):
            name = f"The on_event of the subagent '{delegate.name}'"
            await self._call(partial(delegate.agent.on_event, deepcopy(event)), name)
            await self._tell_extensions(delegate.extensions, event)

    async def _tell_extensions(self, extensions: Extensions, event: Event) -> None:
        for name, extension in extensions.on.items():
            if on_event := callback(extension, "on_event"):
                listener = partial(on_event, deepcopy(event))
                await self._call(listener, f"The on_event of the extension '{name}'")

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
