"""Following a run's event log, whichever process writes it.

Each reader keeps its own place in the file, so a slow one delays nobody. Readers never write.
Some turns leave no end in the log: one that was killed, or a job's on another machine. For those,
the reader is given what the run itself says.
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from agentkit.errors import AgentkitError
from agentkit.events import Event, Notice, to_dict
from agentkit.inbox.questions import Inbox
from agentkit.runs import Run, locks
from agentkit.runs.event_log import EVENTS, ends_mid_turn, latest_id, log_event
from agentkit.runs.lines import raw_lines_from
from agentkit.runs.results import latest_result

QUIET_SECONDS = 15
"""How long a stream may be silent before it sends something to keep its connection alive."""

_POLL_SECONDS = 0.1
_OUTSIDE_POLL_SECONDS = 0.4
# Text comes in many small events. After a pause this long, they are read and sent together.
_GATHERING_SECONDS = 0.05
# The first are not made to wait, so that a reply begins at once and a short one ends at once.
_BATCHES_WITHOUT_PAUSE = 16
_SHARED_BATCHES = 8


class Logged(NamedTuple):
    """An event as JSON, with its id."""

    id: int
    json: str

    def is_a(self, kind: str) -> bool:
        return self.json.startswith(f'{{"type": "{kind}"')


class Followers:
    """The readers of every run's event log. `is_served` says whether this server holds a run."""

    def __init__(self, inbox: Inbox, is_served: Callable[[str], bool]) -> None:
        self._inbox = inbox
        self._is_served = is_served
        self._wakeups: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._logs: WeakValueDictionary[str, _SharedLog] = WeakValueDictionary()
        self._cut_off: set[str] = set()
        self._is_closed = False

    async def follow(self, run: Run, after: int) -> AsyncIterator[list[Logged]]:
        """Yield the events past `after` in batches, and wait for more until the server stops.

        A batch is empty when nothing has happened for a while.
        """
        log = self._logs.setdefault(run.id, _SharedLog(run.folder / EVENTS))
        reader = _Reader(run, log, after, self._inbox)
        spoke = time.monotonic()
        batches = 0
        while True:
            wakeup = self._wakeups.setdefault(run.id, asyncio.Event())
            batch = await reader.read(is_served=self._is_served(run.id))
            if batch or time.monotonic() - spoke > QUIET_SECONDS:
                yield batch
                spoke = time.monotonic()
                batches += 1
                if batches > _BATCHES_WITHOUT_PAUSE:
                    await asyncio.sleep(_GATHERING_SECONDS)
            elif self._is_closed or run.id in self._cut_off:
                return
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(wakeup.wait(), _POLL_SECONDS)

    def wake(self, run: str) -> None:
        """Spare a run's readers their wait, since this process has just logged an event."""
        self._cut_off.discard(run)
        if wakeup := self._wakeups.pop(run, None):
            wakeup.set()

    def cut_off(self, run: str) -> None:
        """End a run's readers, because its events could not be written."""
        self._cut_off.add(run)

    def close(self) -> None:
        self._is_closed = True


def expect_outside_turn(run: Run) -> None:
    """Mark the log as in the middle of a turn, so that its readers wait for that turn's end."""
    run.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # A job may have run elsewhere.
    log_event(run.folder, Notice(text="The answer has gone to the run's own process."))


class _Batch(NamedTuple):
    events: list[Logged]
    question: str | None
    """The id of the last question among them."""


class _SharedLog:
    """A run's log, with the batches read last, so that clients at one place cost one reading."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._batches: dict[int, _Batch] = {}

    def batch_after(self, after: int) -> _Batch:
        if after in self._batches:
            return self._batches[after]
        events = [Logged(*line) for line in raw_lines_from(self._path, after)]
        questions = [json.loads(event.json)["id"] for event in events if event.is_a("question")]
        batch = _Batch(events, questions[-1] if questions else None)
        if events:
            self._batches[after] = batch
        if len(self._batches) > _SHARED_BATCHES:
            del self._batches[next(iter(self._batches))]
        return batch


class _Reader:
    """One client's place in a run's log."""

    def __init__(self, run: Run, log: _SharedLog, after: int, inbox: Inbox) -> None:
        self._run = run
        self._log = log
        self._after = after
        self._inbox = inbox
        self._looked = 0.0
        self._ended_at: int | None = None
        """The id at which it gave a result that is not the log's."""
        self._awaits_owner = False
        """Whether it has kept back a result, until the run's owner has recorded it."""
        self._question: str | None = None
        """The id of the latest question that it has given."""

    async def read(self, *, is_served: bool) -> list[Logged]:
        """Whatever is new, without waiting for more."""
        if latest_id(self._run.folder) > self._after and (batch := self._from_log()):
            return batch
        if is_served or time.monotonic() - self._looked < _OUTSIDE_POLL_SECONDS:
            return []
        self._looked = time.monotonic()
        if self._ended_at == self._after:
            return []
        with suppress(AgentkitError, OSError):  # A job's database may be away for a while.
            if self._awaits_owner or ends_mid_turn(self._run.folder):
                return await self._from_run()
        return []

    def _from_log(self) -> list[Logged]:
        batch, question = self._log.batch_after(self._after)
        if not batch:
            return []
        # A killed turn's result is logged when the run resumes. This reader may have given it.
        is_repeated = self._ended_at == self._after and batch[0].is_a("result")
        self._after = batch[-1].id
        if is_repeated:
            batch = batch[1:]
        self._question = question or self._question
        # A job takes no answer until its worker has stored the turn's end, and may yet be retried.
        has_ended = bool(batch) and batch[-1].is_a("result")
        self._awaits_owner = self._run.owner is not None and has_ended
        return batch[:-1] if self._awaits_owner else batch

    async def _from_run(self) -> list[Logged]:
        """The end of a turn that is over and has none in the log, or a question that it asks."""
        size = latest_id(self._run.folder)
        is_free = locks.can_be_held(self._run.folder)
        run = await asyncio.to_thread(self._inbox.find, self._run.id)
        event: Event
        if run.status != "running" and is_free:
            event = await asyncio.to_thread(latest_result, run)
        elif run.question and not run.answer and run.question.id != self._question:
            event = run.question
        else:
            return []
        if latest_id(run.folder) != size:
            return []
        if event.type == "result":
            self._ended_at = self._after
        self._question = run.question.id if run.question else None
        return [Logged(self._after, json.dumps(to_dict(event)))]
