"""Announcing a session's questions and endings, when nobody is watching it."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from agentkit.asking import Question
from agentkit.errors import (
    AgentkitError,
    RunBusyError,
    UntrustedError,
    describe,
)
from agentkit.events import Event, Notice, Result, failed_start
from agentkit.i18n import _, translate
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.supervision.state import RunState
from agentkit.threads import in_thread

if TYPE_CHECKING:
    from agentkit.notify.notifier import Notifier

T = TypeVar("T")


class Announcer:
    """Turns a session's events into notifications. With no `[notify]`, it loads nothing."""

    def __init__(self, state: RunState, *, is_wanted: bool) -> None:
        self._state = state
        self._notifier: Notifier | None = None
        if is_wanted and state.setup.notify.destinations:
            from agentkit.notify import notifier

            self._notifier = notifier.Notifier(state.setup.workspace, state.setup.notify)

    def before(self, emit: Callable[[Event], None]) -> Callable[[Event], None]:
        """Wrap `emit`, so that what is worth announcing is in the outbox before it goes out."""

        def announce_and_emit(event: Event) -> None:
            try:
                self._hear(event)
            except (AgentkitError, OSError) as error:
                warning = _("The notification was not sent. {why}", why=describe(error))
                text = translate(warning, self._state.setup.settings.language)
                emit(Notice(text=self._state.scrub(text), level="warning"))
            emit(event)

        return announce_and_emit

    async def wait(self) -> None:
        """Wait a few seconds at most for the notifications to leave."""
        if self._notifier:
            await in_thread(self._notifier.wait)

    def _hear(self, event: Event) -> None:
        if self._notifier is None:
            return
        record = self._state.record
        if isinstance(event, Question) and self._state.setup.settings.on_ask == "wait":
            # Such a run never parks, but needs the person just as much.
            run = self._state.folder.name
            event = Result(
                run=run, agent=record.agent, status="parked", question=event, usage=record.usage
            )
        if isinstance(event, Result):
            self._notifier.announce(event, record.title)


@asynccontextmanager
async def announcing_failure(
    entering: AbstractAsyncContextManager[T], workspace: Workspace, agent: AgentRef | None
) -> AsyncIterator[T]:
    """Enter a session, and announce it if the run cannot start.

    That is how a cron job fails after a typo in the config, or with no key in its environment.
    """
    async with AsyncExitStack() as stack:
        try:
            session = await stack.enter_async_context(entering)
        except RunBusyError:
            raise  # Whoever has the run is carrying it on.
        except AgentkitError as error:
            from agentkit.notify.notifier import announce_failed_start

            name = agent if isinstance(agent, str) else getattr(agent, "name", None)
            result = failed_start(error, name)
            if isinstance(error, UntrustedError):
                result = replace(result, error=error.without_values)
            await in_thread(partial(announce_failed_start, workspace, result))
            raise
        yield session
