"""The time limits of the requests that one server has yet to answer."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager


class Deadlines:
    """Gives each request `seconds`, not counting what it may have spent waiting for others."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._timeouts: set[asyncio.Timeout] = set()
        self._pauses = 0

    @property
    def is_any_running(self) -> bool:
        return bool(self._timeouts)

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Limit one request. Its answer restarts the others', which may have queued behind it."""
        async with asyncio.timeout_at(self._next_deadline()) as timeout:
            self._timeouts.add(timeout)
            try:
                yield
            finally:
                self._timeouts.discard(timeout)
        self._restart()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Lift every limit while a person answers, and then start each afresh."""
        self._pauses += 1
        self._restart()
        try:
            yield
        finally:
            self._pauses -= 1
            self._restart()

    def _restart(self) -> None:
        for timeout in self._timeouts:
            if not timeout.expired():
                timeout.reschedule(self._next_deadline())

    def _next_deadline(self) -> float | None:
        if self._pauses:
            return None
        return asyncio.get_running_loop().time() + self._seconds
