"""One attempt of a job: from a worker taking it, until it ends, parks or is handed back."""

import asyncio
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import sqlalchemy as sa

from agentkit import AgentkitError, ProviderError, Session, UntrustedError, UsageError
from agentkit.events import Result, to_dict
from agentkit.runs import find_run
from agentkit_jobs.backoff import retry_delay, seconds_to_midnight
from agentkit_jobs.claim import Claim, ClaimLostError
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import retry_until_reachable
from agentkit_jobs.folder import Folder
from agentkit_jobs.jobs import Job, payload_of
from agentkit_jobs.opening import open_session
from agentkit_jobs.triggers.versions import digest_of
from agentkit_jobs.turn import JobTurn

MAX_TAKEOVERS = 5
BUDGET_SPENT = "The daily budget is spent, so jobs of {agent} wait until midnight."

Outcome = dict[str, Any]
"""How an attempt ended, as keywords for `Claim.save`: a `status`, or `again_in` to be requeued."""


class Attempt:
    """Claims a job, restores its run from the database, runs one turn and records the outcome."""

    _job: Job
    """The row as it was when claimed. Later saves do not refresh it."""

    def __init__(self, context: WorkerContext, id: str, number: int) -> None:
        self._context = context
        self._id = id
        self._claim = Claim(context.database, id, number, context.lease.worker)
        self._folder: Folder | None = None
        self._folder_lock = ExitStack()
        self._run_cost_before = 0.0
        self._has_expired = False
        self.turn_status: str | None = None
        """How its turn ended, which is not the job's status if the question stayed open."""

    def take(self) -> bool:
        """Claim the job, unless it was cancelled or this attempt has been taken before."""
        try:
            self._job = retry_until_reachable(self._claim.take)
        except ClaimLostError:
            return False
        return True

    def run(self) -> None:
        """Work on the job that `take` claimed, and record the outcome."""
        log = self._context.log
        log.info("%s running", self._id)
        try:
            outcome = self._reach_outcome()
            self._record(outcome)
        except ClaimLostError:
            log.info("%s is no longer this worker's", self._id)
        finally:
            self._release_folder()

    def _reach_outcome(self) -> Outcome:
        """Do the work unless the job must not run, and turn any error into an outcome."""
        job = self._job
        if job.is_cancelled:
            return {"status": "interrupted"}
        if job.takeovers > MAX_TAKEOVERS:
            return {"status": "failed", "error": f"{job.takeovers} workers died running it."}
        if not self._context.may_work:
            return {"again_in": 2}
        try:
            return self._outcome_if_file_is_missing() or self._work()
        except ClaimLostError:
            raise
        except ProviderError as error:
            return {"status": "provider_error", "error": str(error)}
        except UntrustedError as error:
            return {"status": "failed", "error": error.without_values}
        except (AgentkitError, OSError) as error:
            return {"status": "failed", "error": str(error)}
        except Exception as error:  # Its message has not been scrubbed, so it is not stored.
            self._context.log.exception("%s failed", job.id)
            return {"status": "failed", "error": f"{type(error).__name__}. See the worker's log."}

    def _outcome_if_file_is_missing(self) -> Outcome | None:
        """What becomes of a watched file's job on a worker that lacks the file."""
        file = self._job.file
        if file is None or self._job.has_begun:
            return None
        lease = self._context.lease
        path = self._context.project / file["path"]
        is_elsewhere = file["checkout"] != lease.checkout
        if path.is_file() and not (is_elsewhere and digest_of(path) != file["digest"]):
            return None
        if is_elsewhere and retry_until_reachable(lambda: lease.has_worker_in(file["checkout"])):
            return {"again_in": 3, "error": "It waits for the worker that has its file."}
        return {"status": "failed", "error": f"The file {file['path']} is gone."}

    def _work(self) -> Outcome:
        """Check the schedule's budget, restore the run if there is one, and run its next turn."""
        job = self._job
        usd_left, until_tomorrow = retry_until_reachable(self._claim.allowance)
        if usd_left <= 0 and not job.has_expired:
            return {"again_in": until_tomorrow, "error": "The day's budget is spent."}
        if job.run:
            folder = Folder(self._context.project, job.run)
            if not self._lock(folder) or self._is_open_elsewhere(folder):
                return {"again_in": 3, "error": "The run is open in another process."}
            self._restore(folder)
        if job.has_expired:
            # The question stays in the folder, where it takes no answer and shows what happened.
            self._has_expired = True
            return {"status": "refused", "error": "Its question expired.", "question": None}
        max_cost_usd = self._run_cost_before + usd_left
        return asyncio.run(self._run_turn(max_cost_usd))

    def _lock(self, folder: Folder) -> bool:
        """Lock the folder until this attempt ends. False if another attempt has it."""
        self._folder_lock.callback(folder.release)
        return folder.hold()

    def _is_open_elsewhere(self, folder: Folder) -> bool:
        try:
            return find_run(folder.run, self._context.project).is_open
        except UsageError:
            return False

    def _restore(self, folder: Folder) -> None:
        """Replace the local copy of the run with the database's."""
        job = self._job
        files = retry_until_reachable(lambda: self._claim.download(folder))
        folder.restore(files)
        run = find_run(folder.run, self._context.project)
        self._folder = folder
        self._claim.agent_name = run.agent
        # A save can store a cost that came a moment too late for it to charge.
        charged = retry_until_reachable(lambda: self._claim.charged_so_far(folder.run))
        self._run_cost_before = min(run.usage.cost_usd, charged)
        if run.question:
            # This copy may be older than the answer's use, or hold a cancelled job's question.
            is_used_up = job.is_answer_used and job.has_question(run.question.id)
            if is_used_up or not job.has_begun:
                folder.drop_question()

    async def _run_turn(self, max_cost_usd: float) -> Outcome:
        job = self._job
        project = self._context.project
        payload = retry_until_reachable(lambda: payload_of(self._context.database, job))
        async with open_session(project, job, self._folder, max_cost_usd) as session:
            self._claim.agent_name = session.agent.name
            if waiting := await self._wait_for_budget(session):
                return waiting
            if self._folder is None:
                self._folder = Folder(project, session.id)
                self._lock(self._folder)
            await asyncio.to_thread(self._record_start, session.id)
            result = await JobTurn(self._context, job, payload, session, self._save).run()
            open_question = session.question
        self.turn_status = result.status
        outcome = self._outcome_of(result)
        if open_question and job.has_question(open_question.id):
            # The call was never reached, so this turn has not used the answer after all.
            outcome["is_answer_used"] = job.is_answer_used
        return outcome

    async def _wait_for_budget(self, session: Session) -> Outcome | None:
        """How the job is put off, unless the daily budgets are known to have something left."""
        try:
            left = await session.budget_left_today()
        except AgentkitError as error:
            return {"again_in": 5, "error": str(error)}
        return self._until_midnight() if left <= 0 else None

    def _until_midnight(self) -> Outcome:
        error = BUDGET_SPENT.format(agent=self._claim.agent_name)
        return {"again_in": seconds_to_midnight(), "error": error, "waits_for_budget": True}

    def _record_start(self, run: str) -> None:
        """Store the run's id, and mark any answer as used, before the turn can do anything."""
        has_answer = self._job.answer is not None
        save = partial(self._save, run=run, has_begun=True, is_answer_used=has_answer)
        retry_until_reachable(save)

    def _outcome_of(self, result: Result) -> Outcome:
        """Requeue a turn that was interrupted, or that time will help. Any other ends the job."""
        job = self._job
        if result.status == "interrupted":
            return {"again_in": 1}
        if result.status == "limit" and result.retryable:
            return self._until_midnight()
        delay = retry_delay(result, job.retries, self._context.first_retry)
        if delay is not None:
            return {"again_in": delay, "retries": job.retries + 1, "error": result.error}
        question = None
        if result.question:
            question = to_dict(result.question, with_type=False)
        return {
            # An answer that the turn could not use, as on a spent budget, leaves its question open.
            "status": "parked" if result.question else result.status,
            "text": result.text,
            "data": result.data,
            "error": result.error,
            "question": question,
            "answer": None,
            "is_answer_used": False,
        }

    def _record(self, outcome: Outcome) -> None:
        """Save the outcome with the run's folder. If they cannot be stored, fail the job."""
        log = self._context.log
        try:
            retry_until_reachable(lambda: self._save(**outcome))
        except (OSError, sa.exc.StatementError):
            log.exception("%s could not be saved", self._id)
            outcome = {"status": "failed", "error": "It could not be saved. See the log."}
            retry_until_reachable(lambda: self._claim.save(None, **outcome))
        log.info("%s %s", self._id, outcome.get("status", "queued again"))

    def _save(self, **changes: Any) -> Job:
        """Store the folder, the cost so far and the changes. Returns the row as it was before."""
        if self._folder:
            with suppress(UsageError):
                run_cost = find_run(self._folder.run, self._context.project).usage.cost_usd
                job_cost = self._job.cost_usd + run_cost - self._run_cost_before
                changes["cost_usd"] = round(job_cost, 8)
        return self._claim.save(self._folder, **changes)

    def _release_folder(self) -> None:
        """Remove the local copy of the question, and then unlock the folder.

        Only the database's copy can be answered. Two copies could each run the call.
        """
        with self._folder_lock:
            if self._folder and not self._has_expired:
                self._folder.drop_question()
