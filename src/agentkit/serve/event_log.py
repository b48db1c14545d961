"""Each served run's events, on disk. A reader keeps its own offset, so a slow one delays nobody."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from agentkit.events import Event, to_dict
from agentkit.project.files.workspace import Workspace
from agentkit.runs.folder import runs_dir
from agentkit.runs.lines import append_lines, read_from

_QUIET_SECONDS = 15


class EventLog:
    """Appends events to each run's `events.jsonl`, and wakes the readers who follow it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._wakeups: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._ended: set[str] = set()
        self._is_closed = False

    def add(self, run: str, event: Event) -> None:
        append_lines(self._file(run), [to_dict(event)])
        self._ended.discard(run)
        self._wake_readers(run)

    def end(self, run: str) -> int:
        """The id of the latest event. An event's id is the file offset at which it ends."""
        path = self._file(run)
        return path.stat().st_size if path.exists() else 0

    def ends_mid_turn(self, run: str) -> bool:
        """Whether the log has events, and the last is anything but a complete result."""
        if not self.end(run):
            return False
        with (
            self._file(run).open("rb") as file,
            mmap(file.fileno(), 0, access=ACCESS_READ) as lines,
        ):
            start = lines.rfind(b"\n", 0, len(lines) - 1) + 1
            last = lines[start:]
        return not (last.startswith(b'{"type": "result"') and last.endswith(b"\n"))

    async def follow(
        self, run: str, after: int
    ) -> AsyncIterator[tuple[int, dict[str, Any] | None]]:
        """Yield the events past `after` with their ids, and wait for more until closed.

        The event is None when nothing has happened for a while, so a keep-alive can be sent.
        """
        while True:
            wakeup = self._wakeups.setdefault(run, asyncio.Event())
            if batch := list(read_from(self._file(run), after)):
                after = batch[-1][0]
                for item in batch:
                    yield item
            elif self._is_closed or run in self._ended:
                return
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(wakeup.wait(), _QUIET_SECONDS)
                if not wakeup.is_set():
                    yield after, None

    def close_run(self, run: str) -> None:
        """End a run's readers, because its events can no longer be written."""
        self._ended.add(run)
        self._wake_readers(run)

    def close(self) -> None:
        self._is_closed = True
        for run in list(self._wakeups):
            self._wake_readers(run)

    def _wake_readers(self, run: str) -> None:
        if wakeup := self._wakeups.pop(run, None):
            wakeup.set()

    def _file(self, run: str) -> Path:
        return runs_dir(self._workspace) / run / "events.jsonl"
