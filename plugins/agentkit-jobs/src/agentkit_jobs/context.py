"""The state that a worker shares with its attempts."""

import logging
import threading
from dataclasses import dataclass
from pathlib import Path

from agentkit_jobs.database import Database
from agentkit_jobs.lease import Lease


@dataclass(frozen=True)
class WorkerContext:
    """What a worker gives each of its attempts."""

    project: Path
    database: Database
    lease: Lease
    stopping: threading.Event
    """Set once the worker has had SIGINT or SIGTERM."""
    first_retry: float
    """The seconds before the first retry in a provider's outage."""
    log: logging.Logger

    @property
    def may_work(self) -> bool:
        """False while the worker is shutting down, or is close to losing its lease."""
        return not self.stopping.is_set() and self.lease.is_safe
