"""One attempt of a job: from a worker taking it, until it ends, parks or is handed back."""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa

from agentkit import AgentkitError, ProviderError, Session, UsageError
from agentkit.events import Event, Result, to_dict
from agentkit.runs import find_run
from agentkit_jobs.backoff import retry_delay
from agentkit_jobs.claim import Claim, ClaimLostError
from agentkit_jobs.database import UNREACHABLE, Database
from agentkit_jobs.folder import Folder
from agentkit_jobs.jobs import Job
from agentkit_jobs.lease import Lease
from agentkit_jobs.opening import open_session

T = TypeVar("T")

MAX_TAKEOVERS = 5
_SAVE_SECONDS = 1.0
_CARRY_ON = (
    "Your work on the task below was cut off. Carry on with it. Your latest calls may have taken "
    "effect even where you see no result, so check before you repeat one.{answered}\n\n{prompt}"
)
_ANSWERED = (
    " The person answered your last question with {answer}, and that answer is used up. "
    "If it approved a call, that call may already have run."
)


@dataclass(frozen=True)
class WorkerContext:
    """What a worker gives each of its attempts."""

    project: Path
    database: Database
    lease: Lease
    stopping: threading.Event
    first_retry: float
    log: logging.Logger


class Attempt:
    _job: Job

    def __init__(self, context: WorkerContext, id: str, number: int) -> None:
        self._context, self._id = context, id
        self._claim = Claim(context.database, id, number, context.lease.worker)
        self._folder: Folder | None = None
        self._cost_before = 0.0
        self._must_stop = False
        self._has_expired = False
        self._held = ExitStack()

    def take(self) -> bool:
        """Claim the job, unless it was cancelled or this attempt has been taken before."""
        try:
            self._job = self._patiently(self._claim.take)
        except ClaimLostError:
            return False
        return True

    def run(self) -> None:
        log = self._context.log
        log.info("%s running", self._id)
        try:
            ending = self._ending()
            try:
                self._patiently(lambda: self._save(**ending))
            except (OSError, sa.exc.StatementError):
                log.exception("%s could not be saved", self._id)
                ending = {"status": "failed", "error": "It could not be saved. See the log."}
                self._patiently(lambda: self._claim.save(None, **ending))
            log.info("%s %s", self._id, ending.get("status", "queued again"))
        except ClaimLostError:
            log.info("%s is no longer this worker's", self._id)
        finally:
            # Only the database's copy can be answered. Two copies could each run the call.
            with self._held:
                if self._folder and not self._has_expired:
                    self._folder.drop_question()

    def _ending(self) -> dict[str, Any]:
        """Do the work, and give the changes that record how it ended."""
        job = self._job
        if job.is_cancelled:
            return {"status": "interrupted"}
        if job.takeovers > MAX_TAKEOVERS:
            return {"status": "failed", "error": f"{job.takeovers} workers died running it."}
        if self._is_stopped():
            return {"again_in": 2}
        try:
            return self._work()
        except ClaimLostError:
            raise
        except ProviderError as error:
            return {"status": "provider_error", "error": str(error)}
        except (AgentkitError, OSError) as error:
            return {"status": "failed", "error": str(error)}
        except Exception as error:  # Its words have not been scrubbed, so they are not stored.
            self._context.log.exception("%s failed", job.id)
            return {"status": "failed", "error": f"{type(error).__name__}. See the worker's log."}

    def _work(self) -> dict[str, Any]:
        job = self._job
        left, until_tomorrow = self._patiently(self._claim.allowance)
        if left <= 0 and not job.has_expired:
            return {"again_in": until_tomorrow, "error": "The day's budget is spent."}
        if job.run and not self._restore(Folder(self._context.project, job.run)):
            return {"again_in": 3, "error": "The run is open in another process."}
        if job.has_expired:
            # The question stays in the folder, where it takes no answer and shows what happened.
            self._has_expired = True
            return {"status": "refused", "error": "Its question expired.", "question": None}
        return asyncio.run(self._turn(self._cost_before + left))

    def _restore(self, folder: Folder) -> bool:
        self._held.callback(folder.release)
        if not folder.hold() or self._is_open_elsewhere(folder):
            return False
        folder.restore(self._patiently(lambda: self._claim.download(folder)))
        job, run = self._job, find_run(folder.run, self._context.project)
        self._folder, self._cost_before = folder, run.usage.cost_usd
        is_used = job.is_answer_used and job.question and job.question["id"]
        # This copy may be older than the answer's use, or hold a cancelled job's question.
        if run.question and (run.question.id == is_used or not job.has_begun):
            folder.drop_question()
        return True

    async def _turn(self, ceiling: float) -> dict[str, Any]:
        job, project = self._job, self._context.project
        async with open_session(project, job, self._folder, ceiling) as session:
            if self._folder is None:
                self._folder = Folder(project, session.id)
                self._folder.hold()
                self._held.callback(self._folder.release)
            # The run's id, and the answer's use, are on record before anything can happen.
            begin = partial(
                self._save, run=session.id, has_begun=True, is_answer_used=job.answer is not None
            )
            await asyncio.to_thread(self._patiently, begin)
            result = await self._follow(session)
            still_open = session.question
        ending = self._read(result)
        if still_open and job.question and still_open.id == job.question["id"]:
            ending["is_answer_used"] = job.is_answer_used  # The call was never reached.
        return ending

    def _events(self, session: Session) -> AsyncIterator[Event]:
        job = self._job
        if job.question and job.given_answer and not job.is_answer_used:
            try:
                return session.answer(job.given_answer, to=job.question["id"])
            except UsageError as refusal:  # Such as changed arguments that the tool will not take.
                self._context.log.warning("%s could not use its answer: %s", job.id, refusal)
        if session.question:
            return session.answer()  # It parks again. Its worker may have died while parking.
        if not job.has_begun:
            return session.send(job.prompt)
        answered = ""
        if job.is_answer_used:
            answered = _ANSWERED.format(answer=job.answer)
        return session.send(_CARRY_ON.format(answered=answered, prompt=job.prompt))

    async def _follow(self, session: Session) -> Result:
        if self._is_stopped():
            return Result(run=session.id, agent=None, status="interrupted")
        progress = asyncio.Event()
        chores = [asyncio.create_task(c) for c in (self._guard(session), self._keep(progress))]
        try:
            async for event in self._events(session):
                if event.type == "tool_result":
                    progress.set()
        finally:
            for chore in chores:
                chore.cancel()
        assert isinstance(event, Result)
        return event

    async def _guard(self, session: Session) -> None:
        """It never touches the database, so a connection that hangs cannot hold it up."""
        while True:
            await asyncio.sleep(0.1)
            if self._is_stopped():
                await session.interrupt()
                return

    async def _keep(self, progress: asyncio.Event) -> None:
        """Store the folder as it grows, and hear of a cancellation or a takeover."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(progress.wait(), _SAVE_SECONDS)
            progress.clear()
            try:
                if (await asyncio.to_thread(self._save)).is_cancelled:
                    self._must_stop = True
            except ClaimLostError:
                self._must_stop = True
            except UNREACHABLE:
                pass  # The lease decides how long that may go on.
            except Exception:
                self._context.log.exception("%s could not be saved", self._id)

    def _read(self, result: Result) -> dict[str, Any]:
        job = self._job
        if result.status == "interrupted":
            return {"again_in": 1}
        delay = retry_delay(result, job.retries, self._context.first_retry)
        if delay is not None:
            return {"again_in": delay, "retries": job.retries + 1, "error": result.error}
        return {
            "status": result.status,
            "text": result.text,
            "data": result.data,
            "error": result.error,
            "question": result.question and to_dict(result.question, with_type=False),
            "answer": None,
            "is_answer_used": False,
        }

    def _save(self, **changes: Any) -> Job:
        if self._folder:
            with suppress(UsageError):
                cost = find_run(self._folder.run, self._context.project).usage.cost_usd
                changes["cost_usd"] = round(self._job.cost_usd + cost - self._cost_before, 8)
        return self._claim.save(self._folder, **changes)

    def _is_stopped(self) -> bool:
        context = self._context
        return self._must_stop or context.stopping.is_set() or not context.lease.is_safe

    def _is_open_elsewhere(self, folder: Folder) -> bool:
        try:
            return find_run(folder.run, self._context.project).is_open
        except UsageError:
            return False

    def _patiently(self, action: Callable[[], T]) -> T:
        """Wait out a database that is away. If the worker exits first, the attempt is recovered."""
        while True:
            try:
                return action()
            except UNREACHABLE:
                time.sleep(0.5)
