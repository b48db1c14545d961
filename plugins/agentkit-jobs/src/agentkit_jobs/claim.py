"""A worker's hold on a job. Every write checks it, so a replaced worker changes nothing."""

import math
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from agentkit_jobs import jobs, schedules, tables
from agentkit_jobs.database import Database
from agentkit_jobs.folder import Folder


class ClaimLostError(Exception):
    """The job is no longer this worker's."""


def revoke(database: Database, workers: list[str]) -> list[str]:
    """Queue again the jobs that dead workers were running, and give their ids."""
    row = tables.jobs.c
    query = tables.jobs.select().where(row.status == "running", row.worker.in_(workers))
    with database.begin() as connection:
        rows = connection.execute(query.with_for_update(skip_locked=True)).mappings()
        orphans = [jobs.Job(**found) for found in rows]
        for job in orphans:
            jobs.update(connection, job.id, takeovers=job.takeovers + 1)
            jobs.requeue(database, connection, job)
    return [job.id for job in orphans]


class Claim:
    """Each method can be called again after a failure whose outcome is unknown."""

    def __init__(self, database: Database, id: str, leg: int, worker: str) -> None:
        self._database, self._id, self._leg, self._worker = database, id, leg, worker
        self._token = secrets.token_hex(8)
        self._saving = threading.Lock()

    def take(self) -> jobs.Job:
        with self._database.begin() as connection:
            job = jobs.locked(connection, self._id)
            if job.leg != self._leg or not (job.status == "queued" or job.claim == self._token):
                raise ClaimLostError
            jobs.update(
                connection,
                job.id,
                status="running",
                claim=self._token,
                worker=self._worker,
                not_before=None,
            )
            return jobs.locked(connection, self._id)

    def allowance(self) -> tuple[float, float]:
        """The dollars that the job's schedule has left today, and the seconds that today has."""
        with self._held() as (connection, job):
            now, schedule = self._database.now(connection), schedules.of_job(connection, job)
            if schedule is None:
                return math.inf, 0
            left = schedules.left_today(connection, schedule, now)
            return left, schedule.times.until_tomorrow(now)

    def download(self, folder: Folder) -> list[tuple[bytes, bytes]]:
        with self._held() as (connection, _):
            return folder.download(connection)

    def save(
        self, folder: Folder | None, *, again_in: float | None = None, **changes: Any
    ) -> jobs.Job:
        """Store the folder and the changes as one, and give the job as it was before.

        A new `status` gives the claim up, and so does `again_in`, which queues the job again.
        """
        with self._saving:
            with self._held() as (connection, job):
                stamps = folder.upload(self._database, connection) if folder else {}
                self._write(connection, job, again_in, changes)
            if folder:
                folder.stored = stamps
        return job

    def _write(
        self,
        connection: sa.Connection,
        job: jobs.Job,
        again_in: float | None,
        changes: dict[str, Any],
    ) -> None:
        spent = changes.get("cost_usd", job.cost_usd) - job.cost_usd
        if spent and (schedule := schedules.of_job(connection, job)):
            schedules.charge(self._database, connection, schedule, spent)
        if job.is_cancelled and (again_in is not None or changes.get("status") == "parked"):
            again_in, changes = None, changes | {"status": "interrupted", "question": None}
        claim = None if "status" in changes else self._token
        jobs.update(connection, job.id, claim=claim, **changes)
        if again_in is not None:
            jobs.requeue(self._database, connection, job, again_in)

    @contextmanager
    def _held(self) -> Iterator[tuple[sa.Connection, jobs.Job]]:
        with self._database.begin() as connection:
            job = jobs.locked(connection, self._id)
            if job.claim != self._token:
                raise ClaimLostError
            yield connection, job
