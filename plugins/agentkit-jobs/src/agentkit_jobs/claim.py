"""A worker's hold on a job. Every write checks it, so a replaced worker changes nothing."""

import math
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import sqlalchemy as sa

from agentkit_jobs import jobs, names, schedules, spending, tables
from agentkit_jobs.database import Database
from agentkit_jobs.folder import Folder, StoredFile


class ClaimLostError(Exception):
    """The job is no longer this worker's."""


def revoke(database: Database, workers: list[str]) -> list[str]:
    """Requeue the jobs that dead workers were running, and return their ids."""
    columns = tables.jobs.c
    query = tables.jobs.select().where(columns.status == "running", columns.worker.in_(workers))
    with database.begin() as connection:
        rows = connection.execute(query.with_for_update(skip_locked=True)).mappings()
        orphans = [jobs.Job(**row) for row in rows]
        for job in orphans:
            jobs.update(connection, job.id, takeovers=job.takeovers + 1)
            jobs.requeue(database, connection, job)
    return [job.id for job in orphans]


def hand_back(database: Database, id: str, attempt: int) -> None:
    """Queue a job again whose attempt was cut off before it could claim the job."""
    with database.begin() as connection:
        job = jobs.locked_if_any(connection, id)
        if job and job.leg == attempt and job.status == "queued":
            jobs.requeue(database, connection, job)


class Claim:
    """One attempt's sole right to write for a job, proved by a random token in the job's row.

    Each method raises `ClaimLostError` if the job is not this attempt's. Each can be called again
    after a failure whose outcome is unknown.
    """

    def __init__(self, database: Database, id: str, attempt: int, worker: str) -> None:
        self._database = database
        self._id = id
        self._attempt = attempt
        self._worker = worker
        self._token = secrets.token_hex(8)
        self._save_lock = threading.Lock()
        self.agent_name: str | None = None
        """Whose budget the job spends, once that is known. The job itself may name a file."""

    def take(self) -> jobs.Job:
        """Mark the job as running on this worker, and return it."""
        with self._database.begin() as connection:
            job = self._locked(connection)
            is_available = job.status == "queued" or job.claim == self._token
            if job.leg != self._attempt or not is_available:
                raise ClaimLostError
            jobs.update(
                connection,
                job.id,
                status="running",
                claim=self._token,
                worker=self._worker,
                not_before=None,
                waits_for_budget=False,
            )
            return jobs.locked(connection, self._id)

    def allowance(self) -> tuple[float, float]:
        """The dollars that the job's schedule has left today, and the seconds until midnight."""
        with self._transaction() as (connection, job):
            now = self._database.now(connection)
            schedule = schedules.of_job(connection, job)
            if schedule is None:
                return math.inf, 0
            usd_left = schedules.left_today(connection, schedule, now)
            return usd_left, schedule.times.until_tomorrow(now)

    def download(self, folder: Folder) -> list[StoredFile]:
        """Read the run's files from the database."""
        with self._transaction() as (connection, _):
            return folder.download(connection)

    def charged_so_far(self, run: str) -> float:
        """How much of a run's cost has been recorded."""
        with self._transaction() as (connection, _):
            return spending.of_run(connection, run)

    def save(
        self, folder: Folder | None, *, again_in: float | None = None, **changes: Any
    ) -> jobs.Job:
        """Store the folder and the changes in one transaction. Returns the job as it was before.

        A new `status` gives the claim up, and so does `again_in`, which queues the job again
        after that many seconds.
        """
        with self._save_lock:
            with self._transaction() as (connection, job):
                stamps = folder.upload(connection) if folder else {}
                if folder:
                    self._charge(connection, job, folder.run, changes.get("cost_usd", job.cost_usd))
                self._update_job(connection, job, again_in, changes)
            if folder:
                folder.stored = stamps
        return job

    def _charge(self, connection: sa.Connection, job: jobs.Job, run: str, cost_usd: float) -> None:
        """Record what the job has spent since its last save, for the project and its schedule."""
        spent = round(cost_usd - job.cost_usd, 8)
        if not spent:
            return
        now = self._database.now(connection)
        spending.charge(connection, now, run, self.agent_name or job.agent, spent)
        schedule = schedules.of_job(connection, job)
        if schedule:
            schedules.charge(self._database, connection, schedule, spent)

    def _update_job(
        self,
        connection: sa.Connection,
        job: jobs.Job,
        again_in: float | None,
        changes: dict[str, Any],
    ) -> None:
        """Write the changes. A cancelled job ends here, where it would have parked or requeued."""
        would_go_on = again_in is not None or changes.get("status") == "parked"
        if job.is_cancelled and would_go_on:
            again_in = None
            changes = changes | {"status": "interrupted", "question": None}
            changes["waits_for_budget"] = False
        claim = None if "status" in changes else self._token
        agent = self.agent_name or job.agent_name
        jobs.update(connection, job.id, claim=claim, agent_name=agent, **changes)
        if again_in is not None:
            jobs.requeue(self._database, connection, job, again_in)
        if changes.get("status") == "parked":
            jobs.set_expiry_timer(self._database, connection, self._locked(connection))
        if changes.get("waits_for_budget"):
            # One id for the day and the agent: many jobs on many machines make one notification.
            id = f"budget/{date.today()}/{agent}"
            self._database.enqueue(connection, names.BUDGET_NEWS, id, job.id)

    @contextmanager
    def _transaction(self) -> Iterator[tuple[sa.Connection, jobs.Job]]:
        """Begin a transaction, lock the job's row, and check that the claim still holds."""
        with self._database.begin() as connection:
            job = self._locked(connection)
            if job.claim != self._token:
                raise ClaimLostError
            yield connection, job

    def _locked(self, connection: sa.Connection) -> jobs.Job:
        job = jobs.locked_if_any(connection, self._id)
        if job is None:
            raise ClaimLostError
        return job
