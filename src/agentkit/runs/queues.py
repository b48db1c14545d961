"""What a run source can tell of work that it has queued or scheduled."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, runtime_checkable


@dataclass(frozen=True, kw_only=True)
class JobInfo:
    """A task that was put in a queue."""

    id: str
    agent: str
    prompt: str
    status: str
    """`queued`, or a run's status."""
    created: datetime
    run: str | None = None
    """The id of its run, once it has one."""
    schedule: str | None = None
    """The name of the schedule or the trigger that started it."""
    cost_usd: float = 0
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class ScheduleInfo:
    """Something that starts jobs: by the clock, or when something happens."""

    name: str
    agent: str
    prompt: str
    when: str
    """What starts a job, for a person: a cron expression, say, or the files that are watched."""
    next: datetime | None = None
    is_paused: bool = False
    problem: str | None = None
    """Why it last failed to start a job."""


@runtime_checkable
class RunQueue(Protocol):
    """What a `RunSource` adds for the web page to list its jobs and schedules."""

    name: str

    def jobs(self) -> Iterable[JobInfo]:
        """Its jobs, newest first. Often only the first few are taken, so it should be lazy."""

    def schedules(self) -> Iterable[ScheduleInfo]:
        """Its schedules and triggers."""
