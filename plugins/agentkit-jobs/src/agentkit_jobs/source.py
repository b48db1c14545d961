"""Jobs as a run source, which puts them in the host's inbox, budget, report and web page."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from agentkit import Answer
from agentkit.inbox import JobInfo, ScheduleInfo
from agentkit.runs import Charge, Run
from agentkit_jobs.location import JOB_LOCK, NAME, has_database, run_folder


class JobSource:
    """The `RunSource`, `RunHistory` and `RunQueue` through which the host deals with jobs.

    The host asks it about every run, so it loads the database's libraries only when it must.
    """

    name = NAME

    def __init__(self, project: Path) -> None:
        self._project = project

    def waiting(self) -> list[Run]:
        """The runs of the parked jobs."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import runs

        return runs.parked(self._project)

    def find(self, ref: str) -> list[Run]:
        """The runs that `ref` names: the start of a run's or a job's id, or `last`."""
        folder = run_folder(self._project, ref)
        is_plain_run = (folder / "run.json").exists() and not (folder / JOB_LOCK).exists()
        if is_plain_run or not ref or not has_database(self._project):
            return []
        from agentkit_jobs import runs

        return runs.matching(self._project, ref)

    def answer(self, run: Run, answer: Answer) -> bool:
        """Store the answer and requeue the job. False if its question is no longer open."""
        from agentkit_jobs import runs

        return runs.answer(self._project, run, answer)

    def runs(self, since: datetime) -> Iterable[Run]:
        """The runs of the jobs that have changed since that moment, on any machine."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import runs

        return runs.updated_since(self._project, since)

    def charges(self, since: datetime) -> list[Charge]:
        """What jobs have spent since that moment."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import spending
        from agentkit_jobs.database import Database

        with Database.open(self._project) as database, database.begin() as connection:
            return spending.charges(connection, since)

    def spent(self, since: datetime) -> dict[str, float]:
        """What each agent's jobs have spent since a midnight."""
        if not has_database(self._project):
            return {}
        from agentkit_jobs import spending
        from agentkit_jobs.database import Database

        with Database.open(self._project) as database, database.begin() as connection:
            return spending.by_agent(connection, since)

    def warnings(self) -> list[str]:
        """What keeps jobs from running."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import health
        from agentkit_jobs.database import Database

        with Database.open(self._project) as database:
            return [*health.missing_worker(database), *health.held_up_triggers(database)]

    def jobs(self) -> Iterable[JobInfo]:
        """Every job, newest first."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import listing

        return listing.every_job(self._project)

    def schedules(self) -> list[ScheduleInfo]:
        """The schedules, and then the triggers."""
        if not has_database(self._project):
            return []
        from agentkit_jobs import listing

        return listing.every_schedule(self._project)
