"""A tool's progress, on its way from any thread to the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentkit.spec.tools import Progress

Report = Callable[[str], None]
"""Takes a line of progress. It is called on the event loop."""

_SECONDS_BETWEEN_BATCHES = 0.1
_LINES_IN_A_BATCH = 10


def say_nothing(line: str) -> None:
    """The `Report` for tools that nobody watches."""


@contextmanager
def progress_of_call(tool: str, report: Report) -> Iterator[Progress]:
    """The `Progress` of one call. It falls silent when the call ends, though a thread may go on."""
    pacer = _Pacer(lambda line: report(f"{tool}: {line}"))
    try:
        yield Progress(pacer.offer)
    finally:
        pacer.close()


class _Pacer:
    """Reports the latest lines in batches, since a tight loop could offer millions."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[str] = deque(maxlen=_LINES_IN_A_BATCH)
        self._is_due = False
        self._is_closed = False

    def offer(self, line: str) -> None:
        self._waiting.append(line)
        if not (self._is_due or self._is_closed):
            self._is_due = True
            self._loop.call_soon_threadsafe(
                self._loop.call_later, _SECONDS_BETWEEN_BATCHES, self._flush
            )

    def close(self) -> None:
        self._flush()
        self._is_closed = True

    def _flush(self) -> None:
        self._is_due = False
        if not self._is_closed:
            for _line in range(len(self._waiting)):
                self._report(self._waiting.popleft())
