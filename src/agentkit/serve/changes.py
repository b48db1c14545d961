"""Telling clients that something in the project has changed, so that they need not keep asking."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from itertools import islice

from agentkit.errors import AgentkitError
from agentkit.runs.changes import latest_change
from agentkit.runs.folder import runs_dir
from agentkit.runs.selection import RunFilter
from agentkit.serve.following import QUIET_SECONDS, Logged
from agentkit.serve.pool import SessionPool
from agentkit.serve.queues import Queues

_POLL_SECONDS = 0.25
_SURVEY_SECONDS = 3
_SURVEYED = 50
_CHANGE = Logged(0, '{"type": "change"}')


class Changes:
    """Watches the sign that runs give. What gives none is found by a survey, which all share.

    Those are an expiry, a killed process, an answer.txt, and anything in a plugin's database.
    """

    def __init__(self, pool: SessionPool, queues: Queues) -> None:
        self._pool = pool
        self._queues = queues
        self._surveying = asyncio.Lock()
        self._surveyed = -float("inf")
        self._survey: object = None

    async def follow(self) -> AsyncIterator[list[Logged]]:
        """Yield a `change` at once, and again after each. An empty batch only shows life."""
        known = None
        spoke = time.monotonic()
        while not self._pool.is_closing:
            state = (await self._latest_survey(), latest_change(runs_dir(self._pool.workspace)))
            if state != known or time.monotonic() - spoke > QUIET_SECONDS:
                yield [] if state == known else [_CHANGE]
                spoke = time.monotonic()
            known = state
            await asyncio.sleep(_POLL_SECONDS)

    async def _latest_survey(self) -> object:
        async with self._surveying:
            if time.monotonic() - self._surveyed > _SURVEY_SECONDS:
                self._survey = await asyncio.to_thread(self._take_survey)
                self._surveyed = time.monotonic()
        return self._survey

    def _take_survey(self) -> object:
        found: list[object] = []
        with suppress(AgentkitError, OSError):  # Then less is found, which is a change too.
            newest = islice(RunFilter().select(self._pool.workspace), _SURVEYED)
            found += [(run.id, run.status) for run in newest]
            found += [run.question for run in self._pool.inbox.waiting(lambda error: None)]
            found += islice(self._queues.jobs(), _SURVEYED)
            found += self._queues.schedules()
        return found
