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
from agentkit_jobs.attempt import Attempt, WorkerContext
from agentkit_jobs.claim import revoke
from agentkit_jobs.database import QUEUE, UNREACHABLE, VERSION, WORKFLOW, Database
from agentkit_jobs.folder import local_path
from agentkit_jobs.lease import Lease

_GRACE_SECONDS = 20
_TENDING_SECONDS = 2


class Worker:
    def __init__(
        self, project: Path, database: Database, concurrency: int, lease: float, first_retry: float
    ) -> None:
        id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._lease, self._log = Lease(database, id, lease), _logger()
        self._context = WorkerContext(
            project, database, self._lease, threading.Event(), first_retry, self._log
        )
        self._concurrency = concurrency
        self._attempts: list[threading.Thread] = []

    def serve(self) -> NoReturn:
        """Work until SIGINT or SIGTERM, then hand the running jobs back and end the process."""
        signals: list[int] = []
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _frame: signals.append(number))
        self._lease.renew()
        self._repeat(self._lease.renew, self._lease.seconds / 10)
        self._launch()
        self._repeat(lambda: schedules.fire_due(self._context.database), 1)
        self._repeat(self._tend_parked_jobs, _TENDING_SECONDS)
        self._repeat(self._recover, self._lease.seconds / 10)
        self._log.info("Worker %s is ready, in %s", self._lease.worker, self._context.project)
        was_safe = True
        while not signals:
            time.sleep(0.1)
            if was_safe != (was_safe := self._lease.is_safe):
                cut_off = "The database is out of reach. Stopping this worker's runs"
                self._log.warning("The database is back" if was_safe else cut_off)
        self._context.stopping.set()
        ending = threading.Thread(target=self._wind_down, daemon=True)
        ending.start()
        ending.join(_GRACE_SECONDS)
        # A thread that waits for the database, or a tool that never returns, would block an exit.
        os._exit(1 if ending.is_alive() else 0)

    def _launch(self) -> None:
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

        step = DBOS.step(name=f"{WORKFLOW}-step")(lambda job, attempt: self._admit(job, attempt))

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=20)
        def workflow(job: str, attempt: int) -> None:
            step(job, attempt)

        DBOS.launch()
        DBOS.register_queue(QUEUE, worker_concurrency=1, polling_interval_sec=0.2)

    def _admit(self, job: str, number: int) -> None:
        """Start an attempt, and return only when there is room for another.

        A DBOS queue has one limit for all its workers. So that each can have its own, the queue
        gives a worker one workflow at a time, and a worker that is full holds on to it.
        """
        self._await_room()
        attempt = Attempt(self._context, job, number)
        if attempt.take():
            thread = threading.Thread(target=attempt.run, daemon=True)
            thread.start()
            self._attempts = [*self._live(), thread]
        self._await_room()

    def _await_room(self) -> None:
        while (
            len(self._live()) >= self._concurrency
            or self._context.stopping.is_set()
            or not self._lease.is_safe
        ):
            time.sleep(0.05)

    def _live(self) -> list[threading.Thread]:
        return [thread for thread in self._attempts if thread.is_alive()]

    def _tend_parked_jobs(self) -> None:
        """Notice the questions that a program has answered by file, and those that have expired."""
        project = self._context.project
        parked = jobs.newest(self._context.database, "parked")
        files = [local_path(project, str(job.run)) / "answer.txt" for job in parked]
        if any(file.exists() for file in files):
            inbox.waiting(project)  # Which first hands each such answer to its job.
        jobs.requeue_expired(self._context.database)

    def _recover(self) -> None:
        if dead := self._lease.expired():
            DBOS.recover_workflows(dead)
            for job in revoke(self._context.database, dead):
                self._log.info("%s queued again, since its worker has died", job)
            self._lease.forget(dead)

    def _wind_down(self) -> None:
        for thread in self._attempts:
            thread.join()
        with suppress(sa.exc.SQLAlchemyError):
            self._lease.give_up()

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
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


def _logger() -> logging.Logger:
    log, handler = logging.Logger("agentkit-jobs", logging.INFO), logging.StreamHandler(sys.stderr)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    return log
