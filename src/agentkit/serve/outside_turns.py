"""Turns that this server does not run: a job's, one in another process, or one that was killed.

Their events are not in the event log. So that a client who follows one still hears of its
questions and its end, those are read from the run and added.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from agentkit.errors import AgentkitError
from agentkit.events import Notice
from agentkit.inbox.questions import Inbox
from agentkit.runs import Run
from agentkit.runs.results import latest_result
from agentkit.serve.event_log import EventLog

_POLL_SECONDS = 0.3


class OutsideTurns:
    """Ends each such turn in the event log. `is_served` says whether this server holds a run."""

    def __init__(self, inbox: Inbox, event_log: EventLog, is_served: Callable[[str], bool]) -> None:
        self._inbox = inbox
        self._event_log = event_log
        self._is_served = is_served
        self._watchers: dict[str, asyncio.Task[None]] = {}

    def begin(self, run: Run) -> None:
        """Note that another process is carrying the run on, and watch for the end."""
        run.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A job may have run elsewhere.
        self._event_log.add(run.id, Notice(text="The answer has gone to the run's own process."))
        self._watch(run)

    def catch_up(self, run: Run) -> None:
        """If the log stops in the middle of such a turn, end that now, or once it is over."""
        if not self._is_unfinished(run.id):
            return
        if run.status == "running":
            self._watch(run)
        else:
            self._event_log.add(run.id, latest_result(run))

    def close(self) -> None:
        for watcher in self._watchers.values():
            watcher.cancel()

    def _is_unfinished(self, run: str) -> bool:
        return not self._is_served(run) and self._event_log.ends_mid_turn(run)

    def _watch(self, run: Run) -> None:
        if run.id not in self._watchers:
            watcher = asyncio.create_task(self._poll(run))
            watcher.add_done_callback(lambda _task: self._watchers.pop(run.id))
            self._watchers[run.id] = watcher

    async def _poll(self, run: Run) -> None:
        announced = run.question
        while self._is_unfinished(run.id):
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(AgentkitError, OSError):  # A job's database may be away for a while.
                run = await asyncio.to_thread(self._inbox.find, run.id)
                if run.question and run.question != announced and self._is_unfinished(run.id):
                    announced = run.question
                    self._event_log.add(run.id, run.question)
                self.catch_up(run)
