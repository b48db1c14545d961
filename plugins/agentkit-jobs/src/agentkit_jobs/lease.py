"""A worker's sign of life."""

import time

import sqlalchemy as sa

from agentkit_jobs import tables
from agentkit_jobs.database import Database

_REMEMBERED_SECONDS = 3600


def _clock() -> float:
    """It goes on while the machine sleeps, as Linux's monotonic clock does not."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Lease:
    """Others take a worker's jobs when it expires. The worker itself stops them at half time."""

    def __init__(self, database: Database, worker: str, seconds: float) -> None:
        self._database, self.worker, self.seconds = database, worker, seconds
        self._renewed = self._unbroken_since = -float("inf")

    @property
    def is_safe(self) -> bool:
        return _clock() - self._renewed < self.seconds / 2

    def renew(self) -> None:
        asked = _clock()
        self._expire_in(self.seconds)
        if self._renewed > 0 and not self.is_safe:
            self._unbroken_since = _clock()
        self._renewed = asked

    def give_up(self) -> None:
        self._expire_in(0)

    def expired(self) -> list[str]:
        """The workers that have died. After an outage, all first get time to come back."""
        if not self.is_safe or _clock() - self._unbroken_since < self.seconds / 2:
            return []
        row = tables.workers.c
        with self._database.begin() as connection:
            now = self._database.now(connection)
            query = sa.select(row.id).where(row.expires < now, row.id != self.worker)
            return list(connection.scalars(query))

    def forget(self, workers: list[str]) -> None:
        """Drop those of the dead that are long gone, once their jobs have been moved."""
        row = tables.workers.c
        with self._database.begin() as connection:
            is_old = row.expires < self._database.now(connection) - _REMEMBERED_SECONDS
            connection.execute(tables.workers.delete().where(row.id.in_(workers), is_old))

    def _expire_in(self, seconds: float) -> None:
        with self._database.begin() as connection:
            expires = self._database.now(connection) + seconds
            row = {"id": self.worker, "expires": expires}
            connection.execute(self._database.upsert(tables.workers, row, expires=expires))
