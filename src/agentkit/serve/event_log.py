"""Each served run's events, on disk. A reader keeps its own place, and so holds nobody up."""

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
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._bells: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self._ended: set[str] = set()
        self._is_closed = False

    def add(self, run: str, event: Event) -> None:
        append_lines(self._file(run), [to_dict(event)])
        self._ended.discard(run)
        self._ring(run)

    def end(self, run: str) -> int:
        """The id of the latest event, which is its end's offset in the file."""
        return self._file(run).stat().st_size if self._file(run).exists() else 0

    def ends_mid_turn(self, run: str) -> bool:
        if not self.end(run):
            return False
        with (
            self._file(run).open("rb") as file,
            mmap(file.fileno(), 0, access=ACCESS_READ) as lines,
        ):
            start = lines.rfind(b"\n", 0, len(lines) - 1) + 1
            return not (lines[start:].startswith(b'{"type": "result"') and lines[-1:] == b"\n")

    async def follow(
        self, run: str, after: int
    ) -> AsyncIterator[tuple[int, dict[str, Any] | None]]:
        """Events with their ids, for ever. None stands for a quiet spell."""
        while True:
            bell = self._bells.setdefault(run, asyncio.Event())
            if batch := list(read_from(self._file(run), after)):
                after = batch[-1][0]
                for item in batch:
                    yield item
            elif self._is_closed or run in self._ended:
                return
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(bell.wait(), _QUIET_SECONDS)
                if not bell.is_set():
                    yield after, None

    def close_run(self, run: str) -> None:
        """Its events could not be written, so its readers must not wait for more."""
        self._ended.add(run)
        self._ring(run)

    def close(self) -> None:
        self._is_closed = True
        for run in list(self._bells):
            self._ring(run)

    def _ring(self, run: str) -> None:
        if bell := self._bells.pop(run, None):
            bell.set()

    def _file(self, run: str) -> Path:
        return runs_dir(self._workspace) / run / "events.jsonl"
