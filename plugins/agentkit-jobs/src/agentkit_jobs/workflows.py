"""The DBOS workflows of a worker.

intake            leaves the shared queue when this worker has room, and starts the next one here
attempt           runs one attempt of a job, and then announces how the job stands
expiry            is delayed until a parked job's question expires
late news         announces a job later, if the config could not be read at the time
budget news       announces, once a day, that an agent's jobs wait for midnight
schedule change   makes DBOS's schedule match one of ours
schedule slot     is what such a schedule starts at each of its times

A step may run more than once, so each checks the job's or the schedule's row first.
"""

import contextvars
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

from agentkit import AgentkitError
from agentkit.extending import prepare
from agentkit_jobs import jobs, names, news, schedules, tables
from agentkit_jobs.attempt import Attempt
from agentkit_jobs.claim import hand_back
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import retry_until_reachable
from agentkit_jobs.slots import Slots
from agentkit_jobs.task import agent_in

T = TypeVar("T")

ALONE_AFTER_TAKEOVERS = 2
"""A job that has lost this many workers may be what kills them, so it takes no other with it."""

_MAX_RECOVERIES = 20
# The queue is polled when an intake has ended, which that workflow itself cannot wait for.
_WAKE_AFTER_SECONDS = (0.005, 0.01, 0.02, 0.04)


class Workflows:
    """Registers the workflows with DBOS, which then runs them in threads of its own."""

    def __init__(self, context: WorkerContext, slots: Slots) -> None:
        self._context = context
        self._database = context.database
        self._slots = slots

    def launch(self) -> None:
        """Begin to take work from the queues."""
        DBOS(
            config={
                "name": "agentkit-jobs",
                "system_database_url": self._database.url,
                "application_version": names.VERSION,
                "executor_id": self._context.lease.worker,
                "serializer": DBOSPortableJSONSerializer(),
                "sys_db_pool_size": 5,
                "scheduler_polling_interval_sec": 2,
                "log_level": "ERROR",
            }
        )
        _register(names.INTAKE, self._intake)
        _register(names.EXPIRY, self._expiry)
        _register(names.LATE_NEWS, self._late_news)
        _register(names.BUDGET_NEWS, self._budget_news)
        _register(names.SCHEDULE_CHANGE, self._schedule_change)
        self._attempt_workflow = _register(names.ATTEMPT, self._attempt)
        self._slot_workflow = _register(names.SCHEDULE_SLOT, self._schedule_slot)
        DBOS.launch()
        DBOS.register_queue(names.JOB_QUEUE, worker_concurrency=1, polling_interval_sec=0.2)
        DBOS.register_queue(names.CHORE_QUEUE, polling_interval_sec=0.5)
        self._set_missing_timers()

    def recover(self, dead_workers: list[str]) -> None:
        """Have live workers finish the workflows that dead ones were running."""
        DBOS.recover_workflows(dead_workers)

    def wake_jobs_waiting_for_budget(self) -> None:
        """Have them look again, unless the config now has a mistake that would fail them."""
        project = self._context.project
        query = tables.jobs.select().where(tables.jobs.c.status == "queued")
        for job in jobs.select(self._database, query.where(tables.jobs.c.waits_for_budget)):
            try:
                prepare(agent_in(project, job.agent), project=project, **job.settings)
            except AgentkitError:
                self._context.log.warning("%s still waits. See `agentkit check`", job.id)
                continue
            DBOS.set_workflow_delay(job.workflow_id, delay_seconds=0)

    # The workflows.

    def _intake(self, job: str, attempt: int) -> None:
        """The queue gives a worker one of these at a time, and one that is full holds on to it."""
        key = names.attempt_id(job, attempt)
        try:
            _step(f"{names.INTAKE.name}-step", lambda: self._reserve(job, key))
            with SetWorkflowID(f"{key}/attempt"):
                DBOS.start_workflow(self._attempt_workflow, job, attempt)
            self._slots.wait_for_start(key)
        finally:
            self._slots.free_unless_started(key)
        self._slots.wait_for_room()
        threading.Thread(target=_wake_job_queue, daemon=True).start()

    def _attempt(self, job: str, attempt: int) -> None:
        """Recovered after its worker's death, this has no slot, and leaves the job to the queue."""
        key = names.attempt_id(job, attempt)
        has_slot = self._slots.start(key)
        work = self._run_attempt if has_slot else partial(hand_back, self._database)
        try:
            turn_status = _step("run", lambda: work(job, attempt))
            announce = partial(news.announce_ending, self._context, job, attempt, turn_status)
            _step("announce", announce)
        finally:
            if has_slot:
                self._slots.free(key)

    def _expiry(self, job: str, attempt: int) -> None:
        expire = partial(jobs.requeue_if_expired, self._database, job, attempt)
        while not _step("expire", expire):  # This machine's clock is behind the one that parked it.
            DBOS.sleep(1)

    def _late_news(self, job: str, attempt: int, turn_status: str | None, tries: int) -> None:
        announce = partial(news.announce_ending, self._context, job, attempt, turn_status, tries)
        _step("announce", announce)

    def _budget_news(self, job: str) -> None:
        _step("announce", lambda: news.announce_spent_budget(self._context, job))

    def _schedule_change(self, name: str) -> None:
        _step("apply", lambda: self._apply_schedule(name))

    def _schedule_slot(self, slot: datetime | str, name: str) -> None:
        moment = datetime.fromisoformat(slot) if isinstance(slot, str) else slot
        _step("fire", lambda: schedules.fire(self._database, name, moment.timestamp()))

    # Their steps.

    def _reserve(self, id: str, key: str) -> None:
        job = jobs.get(self._database, id)
        is_suspect = job is not None and job.takeovers >= ALONE_AFTER_TAKEOVERS
        self._slots.reserve(key, is_alone=is_suspect)

    def _run_attempt(self, job: str, number: int) -> str | None:
        attempt = Attempt(self._context, job, number)
        if attempt.take():
            attempt.run()
        return attempt.turn_status

    def _apply_schedule(self, name: str) -> None:
        schedule = schedules.named(self._database, name)
        if schedule is None or schedule.is_paused:
            DBOS.delete_schedule(name)
            return
        DBOS.apply_schedules(
            [
                {
                    "schedule_name": name,
                    "workflow_fn": self._slot_workflow,
                    "schedule": schedule.cron,
                    "cron_timezone": schedule.timezone,
                    "context": name,
                    "queue_name": names.CHORE_QUEUE,
                }
            ]
        )

    def _set_missing_timers(self) -> None:
        """A database of an earlier format has schedules and questions that DBOS does not know."""
        known = {schedule["schedule_name"] for schedule in DBOS.list_schedules()}
        for schedule in schedules.every(self._database):
            if schedule.name not in known:
                self._apply_schedule(schedule.name)
        parked = tables.jobs.select().where(tables.jobs.c.status == "parked")
        for job in jobs.select(self._database, parked):
            with self._database.begin() as connection:
                jobs.set_expiry_timer(self._database, connection, job)


def _register(workflow: names.Workflow, method: Callable[..., None]) -> Callable[..., None]:
    """DBOS marks the function that it is given, which a bound method does not allow."""

    def run(*args: Any) -> None:
        method(*args)

    return DBOS.workflow(name=workflow.name, max_recovery_attempts=_MAX_RECOVERIES)(run)


def _step(name: str, action: Callable[[], T]) -> T:
    """Run the action as a step, outside DBOS's context: an agent's code must not inherit that."""

    def run() -> T:
        return contextvars.Context().run(retry_until_reachable, action)

    return DBOS.run_step({"name": name}, run)


def _wake_job_queue() -> None:
    for seconds in _WAKE_AFTER_SECONDS:
        time.sleep(seconds)
        DBOS.wake_queue(names.JOB_QUEUE)
