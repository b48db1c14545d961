"""Running one turn of a job's session, saving it as it goes and stopping it when it must stop."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from agentkit import Session, UsageError
from agentkit.events import Event, Result
from agentkit.extending import inert
from agentkit_jobs.claim import ClaimLostError
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import UNREACHABLE
from agentkit_jobs.jobs import Job

_SAVE_SECONDS = 1.0
_STOP_POLL_SECONDS = 0.1
_CARRY_ON = (
    "Your work on the task below was cut off. Carry on with it. Your latest calls may have taken "
    "effect even where you see no result, so check before you repeat one.{answered}\n\n{prompt}"
)
_ANSWERED = (
    " The person answered your last question with {answer}, and that answer is used up. "
    "If it approved a call, that call may already have run."
)


class JobTurn:
    """The one turn that an attempt runs.

    `job` is the row as the attempt claimed it. `payload` is a trigger's data, if any.
    `save` stores the run and returns the current row.
    """

    def __init__(
        self,
        context: WorkerContext,
        job: Job,
        payload: str,
        session: Session,
        save: Callable[[], Job],
    ) -> None:
        self._context = context
        self._job = job
        self._payload = payload
        self._session = session
        self._save = save
        self._has_new_result = asyncio.Event()
        self._is_cancelled_or_lost = False

    async def run(self) -> Result:
        """Run the turn to its end. One that had to stop ends as `interrupted`."""
        if self._must_stop():
            return Result(run=self._session.id, agent=None, status="interrupted")
        watching = asyncio.create_task(self._interrupt_when_needed())
        saving = asyncio.create_task(self._keep_saving())
        try:
            async for event in self._start():
                if event.type == "tool_result":
                    self._has_new_result.set()
                elif event.type == "notice" and event.level == "warning":
                    self._context.log.warning("%s: %s", self._job.id, inert(event.text))
        finally:
            watching.cancel()
            saving.cancel()
        assert isinstance(event, Result)
        return event

    def _start(self) -> AsyncIterator[Event]:
        """Give the session the job's answer, its prompt, or a request to carry on."""
        job = self._job
        session = self._session
        if job.question and job.given_answer and not job.is_answer_used:
            try:
                return session.answer(job.given_answer, to=job.question["id"])
            except UsageError as refusal:  # Such as changed arguments that the tool will not take.
                self._context.log.warning("%s could not use its answer: %s", job.id, refusal)
        if session.question:
            return session.answer()  # It parks again. Its worker may have died while parking.
        prompt = _carry_on_prompt(job) if job.has_begun else job.prompt
        untrusted = f"what started the trigger {job.trigger}" if self._payload else None
        return session.send(prompt, piped=self._payload, untrusted=untrusted)

    async def _interrupt_when_needed(self) -> None:
        """Interrupt the session once the turn must stop.

        This never touches the database, so a connection that hangs cannot hold it up.
        """
        while True:
            await asyncio.sleep(_STOP_POLL_SECONDS)
            if self._must_stop():
                await self._session.interrupt()
                return

    async def _keep_saving(self) -> None:
        """Save the run every second and after each tool result.

        Saving is also how the turn learns that the job was cancelled, or taken by another worker.
        """
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_new_result.wait(), _SAVE_SECONDS)
            self._has_new_result.clear()
            try:
                current = await asyncio.to_thread(self._save)
                if current.is_cancelled:
                    self._is_cancelled_or_lost = True
            except ClaimLostError:
                self._is_cancelled_or_lost = True
            except UNREACHABLE:
                pass  # The lease decides how long the turn may go on without the database.
            except Exception:
                self._context.log.exception("%s could not be saved", self._job.id)

    def _must_stop(self) -> bool:
        return self._is_cancelled_or_lost or not self._context.may_work


def _carry_on_prompt(job: Job) -> str:
    """What the model is told when an earlier attempt was cut off."""
    answered = ""
    if job.is_answer_used:
        answered = _ANSWERED.format(answer=_as_said(job))
    return _CARRY_ON.format(answered=answered, prompt=job.prompt)


def _as_said(job: Job) -> str:
    """The job's answer in the person's words, with a label in place of each picked number."""
    question = job.asked_question
    answer = job.given_answer
    assert question
    assert answer
    labels = [question.options[number - 1] for number in answer.picked]
    parts = [answer.text, *labels, answer.words]
    if answer.arguments:
        parts.append(f"change the arguments to {json.dumps(answer.arguments)}")
    return repr(", ".join(filter(None, parts)))
