"""The lease by which a worker shows the others that it is alive."""

import math
import time

import sqlalchemy as sa

from agentkit_jobs import tables
from agentkit_jobs.database import Database

_REMEMBERED_SECONDS = 3600


def _clock() -> float:
    """A steady clock that also counts while the machine sleeps, unlike Linux's monotonic one."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Lease:
    """A worker's row in the database, which expires `seconds` after it was last renewed.

    Other workers take its jobs once it expires. The worker itself stops them at half that time.
    """

    def __init__(self, database: Database, worker: str, checkout: str, seconds: float) -> None:
        self._database = database
        self.worker = worker
        self.checkout = checkout
        self.seconds = seconds
        self._renewed_at = -math.inf
        self._reconnected_at = -math.inf

    @property
    def is_safe(self) -> bool:
        """Whether less than half of the lease has passed since it was renewed."""
        return _clock() - self._renewed_at < self.seconds / 2

    def renew(self) -> None:
        started_at = _clock()
        self._expire_in(self.seconds)
        was_renewed_before = self._renewed_at > 0
        if was_renewed_before and not self.is_safe:
            self._reconnected_at = _clock()
        self._renewed_at = started_at

    def give_up(self) -> None:
        self._expire_in(0)

    def dead_workers(self) -> list[str]:
        """The other workers whose leases have expired.

        There are none during an outage, or for half a lease after it: all get time to come back.
        """
        if not self.is_safe or _clock() - self._reconnected_at < self.seconds / 2:
            return []
        columns = tables.workers.c
        with self._database.begin() as connection:
            now = self._database.now(connection)
            query = sa.select(columns.id).where(columns.expires < now, columns.id != self.worker)
            return list(connection.scalars(query))

    def has_worker_in(self, checkout: str) -> bool:
        """Whether a worker is running in that checkout, or has been within the last hour."""
        query = sa.select(tables.workers.c.id).where(tables.workers.c.checkout == checkout)
        with self._database.begin() as connection:
            return connection.scalar(query.limit(1)) is not None

    def forget(self, workers: list[str]) -> None:
        """Delete those of these dead workers that expired long ago. Move their jobs first."""
        columns = tables.workers.c
        with self._database.begin() as connection:
            is_old = columns.expires < self._database.now(connection) - _REMEMBERED_SECONDS
            connection.execute(tables.workers.delete().where(columns.id.in_(workers), is_old))

    def _expire_in(self, seconds: float) -> None:
        with self._database.begin() as connection:
            expires = self._database.now(connection) + seconds
            row = {"id": self.worker, "expires": expires, "checkout": self.checkout}
            tables.upsert(connection, tables.workers, row, expires=expires)
