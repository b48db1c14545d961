"""The worker: DBOS hands it attempts, while it keeps its lease and the schedules."""

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from agentkit import inbox
from agentkit_jobs import jobs, schedules
from agentkit_jobs.attempt import Attempt
from agentkit_jobs.claim import revoke
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import QUEUE, UNREACHABLE, VERSION, WORKFLOW, Database
from agentkit_jobs.folder import local_path
from agentkit_jobs.lease import Lease

_GRACE_SECONDS = 20
_TENDING_SECONDS = 2


class Worker:
    """Runs queued jobs, each in a thread, fires the schedules, and recovers dead workers' jobs."""

    def __init__(
        self,
        project: Path,
        database: Database,
        concurrency: int,
        lease_seconds: float,
        first_retry: float,
    ) -> None:
        id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._lease = Lease(database, id, lease_seconds)
        self._log = _make_logger()
        self._context = WorkerContext(
            project=project,
            database=database,
            lease=self._lease,
            stopping=threading.Event(),
            first_retry=first_retry,
            log=self._log,
        )
        self._concurrency = concurrency
        self._attempts: list[threading.Thread] = []
        self._was_signalled = False

    def serve(self) -> NoReturn:
        """Work until SIGINT or SIGTERM, then hand the running jobs back and end the process."""
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        self._lease.renew()
        self._repeat(self._lease.renew, self._lease.seconds / 10)
        self._launch_dbos()
        self._repeat(lambda: schedules.fire_due(self._context.database), 1)
        self._repeat(self._tend_parked_jobs, _TENDING_SECONDS)
        self._repeat(self._recover_from_dead_workers, self._lease.seconds / 10)
        self._log.info("Worker %s is ready, in %s", self._lease.worker, self._context.project)
        self._wait_for_signal()
        self._shut_down()

    def _on_signal(self, _number: int, _frame: object) -> None:
        self._was_signalled = True

    def _wait_for_signal(self) -> None:
        """Block until a signal comes, and meanwhile log each loss and return of the database."""
        was_safe = True
        while not self._was_signalled:
            time.sleep(0.1)
            is_safe = self._lease.is_safe
            if was_safe and not is_safe:
                self._log.warning("The database is out of reach. Stopping this worker's runs")
            elif is_safe and not was_safe:
                self._log.warning("The database is back")
            was_safe = is_safe

    def _shut_down(self) -> NoReturn:
        """Stop the attempts and exit, with 1 if that takes longer than the grace period."""
        self._context.stopping.set()
        winding_down = threading.Thread(target=self._wind_down, daemon=True)
        winding_down.start()
        winding_down.join(_GRACE_SECONDS)
        # A thread that waits for the database, or a tool that never returns, would block an exit.
        os._exit(1 if winding_down.is_alive() else 0)

    def _wind_down(self) -> None:
        """Wait for the attempts to hand their jobs back, and then give up the lease."""
        for thread in self._attempts:
            thread.join()
        with suppress(sa.exc.SQLAlchemyError):
            self._lease.give_up()

    def _launch_dbos(self) -> None:
        """Register the workflow that starts an attempt, and begin to take from the queue."""
        DBOS(
            config={
                "name": "agentkit-jobs",
                "system_database_url": self._context.database.url,
                "application_version": VERSION,
                "executor_id": self._lease.worker,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 5,
                "log_level": "ERROR",
            }
        )

        @DBOS.step(name=f"{WORKFLOW}-step")
        def step(job: str, attempt: int) -> None:
            self._start_attempt(job, attempt)

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=20)
        def workflow(job: str, attempt: int) -> None:
            step(job, attempt)

        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.2)

    def _start_attempt(self, job: str, number: int) -> None:
        """Start an attempt, and return only when there is room for another.

        A DBOS queue has one limit for all its workers. So that each can have its own, the queue
        gives a worker one workflow at a time, and a worker that is full holds on to it.
        """
        self._wait_for_room()
        attempt = Attempt(self._context, job, number)
        if attempt.take():
            thread = threading.Thread(target=attempt.run, daemon=True)
            thread.start()
            self._attempts = [*self._live_attempts(), thread]
        self._wait_for_room()

    def _wait_for_room(self) -> None:
        """Block until this worker may start another attempt."""
        while len(self._live_attempts()) >= self._concurrency or not self._context.may_work:
            time.sleep(0.05)

    def _live_attempts(self) -> list[threading.Thread]:
        return [thread for thread in self._attempts if thread.is_alive()]

    def _tend_parked_jobs(self) -> None:
        """Notice the questions that a program has answered by file, and those that have expired."""
        project = self._context.project
        parked = jobs.newest(self._context.database, "parked")
        answer_files = [local_path(project, str(job.run)) / "answer.txt" for job in parked]
        if any(file.exists() for file in answer_files):
            inbox.waiting(project)  # Listing the inbox first hands each such answer to its job.
        jobs.requeue_expired(self._context.database)

    def _recover_from_dead_workers(self) -> None:
        """Queue again the workflows and the jobs of the workers whose leases have expired."""
        dead = self._lease.dead_workers()
        if not dead:
            return
        DBOS.recover_workflows(dead)
        for job in revoke(self._context.database, dead):
            self._log.info("%s queued again, since its worker has died", job)
        self._lease.forget(dead)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        """Run the chore in a thread of its own, at that interval, until the worker stops."""

        def loop() -> None:
            while not self._context.stopping.is_set():
                try:
                    chore()
                except UNREACHABLE:
                    pass  # It is reported once, when the lease runs low.
                except Exception:
                    self._log.exception("A chore failed, and will be tried again")
                self._context.stopping.wait(seconds)

        threading.Thread(target=loop, daemon=True).start()


def _make_logger() -> logging.Logger:
    log = logging.Logger("agentkit-jobs", logging.INFO)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    return log
