"""The worker: DBOS runs its workflows, while it keeps its lease and does what DBOS does not."""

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

from agentkit import inbox
from agentkit_jobs import jobs, schedules
from agentkit_jobs.claim import revoke
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import UNREACHABLE, Database
from agentkit_jobs.folder import local_path
from agentkit_jobs.lease import Lease
from agentkit_jobs.location import checkout_name
from agentkit_jobs.slots import Slots
from agentkit_jobs.triggers.watcher import FileWatcher
from agentkit_jobs.workflows import Workflows

_GRACE_SECONDS = 20
_TENDING_SECONDS = 2
_MISSED_SLOT_SECONDS = 5


class Worker:
    """Runs queued jobs, keeps the schedules and triggers, and recovers dead workers' jobs."""

    def __init__(
        self,
        project: Path,
        database: Database,
        concurrency: int,
        lease_seconds: float,
        first_retry: float,
    ) -> None:
        id = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(3)}"
        self._lease = Lease(database, id, checkout_name(project), lease_seconds)
        self._log = _make_logger()
        self._context = WorkerContext(
            project=project,
            database=database,
            lease=self._lease,
            stopping=threading.Event(),
            first_retry=first_retry,
            log=self._log,
        )
        self._slots = Slots(concurrency, lambda: self._context.may_work)
        self._workflows = Workflows(self._context, self._slots)
        self._config_modified: int | None = None
        self._was_signalled = False

    def serve(self, listen: str | None = None) -> NoReturn:
        """Work until SIGINT or SIGTERM, then hand the running jobs back and end the process.

        `listen` is the `[HOST:]PORT` at which to take webhooks.
        """
        if listen:
            from agentkit_jobs.triggers.listener import start_listening

            start_listening(self._context, listen)
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        self._lease.renew()
        self._repeat(self._lease.renew, self._lease.seconds / 10)
        self._workflows.launch()
        self._repeat(self._recover_from_dead_workers, self._lease.seconds / 10)
        self._repeat(lambda: schedules.fire_missed(self._context.database), _MISSED_SLOT_SECONDS)
        self._repeat(FileWatcher(self._context).look, 1)
        self._repeat(self._collect_answer_files, _TENDING_SECONDS)
        self._repeat(self._wake_jobs_if_config_changed, _TENDING_SECONDS)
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
        self._slots.wait_until_idle()
        with suppress(sa.exc.SQLAlchemyError):
            self._lease.give_up()

    def _collect_answer_files(self) -> None:
        """Notice the questions that a program has answered by file."""
        project = self._context.project
        parked = jobs.newest(self._context.database, "parked")
        answer_files = [local_path(project, str(job.run)) / "answer.txt" for job in parked]
        if any(file.exists() for file in answer_files):
            inbox.waiting(project)  # Listing the inbox first hands each such answer to its job.

    def _wake_jobs_if_config_changed(self) -> None:
        """The budget may have been raised, so the jobs that wait for midnight look again."""
        config = self._context.project / "agentkit.toml"
        modified = config.stat().st_mtime_ns if config.exists() else 0
        if modified != self._config_modified:
            self._workflows.wake_jobs_waiting_for_budget()
            self._config_modified = modified

    def _recover_from_dead_workers(self) -> None:
        """Fence off the workers whose leases have expired, and recover their workflows."""
        dead = self._lease.dead_workers()
        if not dead:
            return
        for job in revoke(self._context.database, dead):
            self._log.info("%s queued again, since its worker has died", job)
        self._workflows.recover(dead)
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
