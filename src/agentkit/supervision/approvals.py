"""A turn's questions, each of which is opened, answered, and then consumed.

docs/architecture.md has a diagram of these states. `runs/mailbox.py` keeps them on disk.
"""

import asyncio
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from agentkit.asking import Answer, Asker, Question, has_expired, is_refusal
from agentkit.errors import UsageError, describe
from agentkit.gates.policy import Call
from agentkit.i18n import _
from agentkit.runs.mailbox import PostedQuestion
from agentkit.supervision.preview import waiting_call
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Approval:
    """A question about a call, and what came of it."""

    call: Call
    posted: PostedQuestion
    answer: Answer | None
    """None if nobody was there, or if the question expired."""

    @property
    def is_refusal(self) -> bool:
        return self.answer is None or is_refusal(self.posted.question, self.answer)


class Approvals:
    """Puts one turn's questions to the asker, and to whoever answers through the inbox.

    An approval is consumed before its call runs: a crash may lose one, but never repeats one.
    """

    def __init__(
        self, state: RunState, recorder: Recorder, asker: Asker | None, *, may_park: bool
    ) -> None:
        self._state = state
        self._mailbox = state.mailbox
        self._recorder = recorder
        self._asker = asker
        self._waits = state.setup.settings.on_ask == "wait"
        self._may_park = may_park and state.setup.settings.on_ask != "deny"
        self.one_at_a_time = asyncio.Lock()
        """Held while a question is open, since a run has only one."""
        self.parked: Question | None = None
        """The question that stays open when this turn ends."""
        self.answered: Approval | None = None
        """What came of an earlier turn's question, until its call comes to the gate again."""
        self.has_refused = state.record.has_refused
        """Whether something that needed a person was refused without one."""

    async def open(self, posted: PostedQuestion, call: Call) -> Approval | None:
        """Ask about a call, and consume the answer. None means that the run parks on it."""
        posted = self._post(posted)
        answer = await self._wait(posted)
        if answer is None and self._parks(posted):
            return None
        return Approval(call, posted, self._close(posted.question, answer))

    async def open_for_server(self, question: Question) -> Answer | None:
        """Ask an MCP server's question. That cannot park, since the server is waiting."""
        answer = None
        async with self.one_at_a_time:
            if self.parked is None:
                posted = self._post(PostedQuestion(question, call=None))
                answer = self._close(posted.question, await self._wait(posted))
        if answer is None:
            self.has_refused = True
            self._warn(_("Nobody was there to answer: {title}", title=question.title))
        return answer

    async def take_up(self, posted: PostedQuestion) -> Approval | None:
        """Get the answer to an earlier turn's question, asking again if it has none yet.

        It is kept in `answered` until it is consumed. None means that the run parks again.
        """
        answer = self._collect(posted.question) or await self._wait(posted, was_parked=True)
        if answer is None and self._parks(posted):
            return None
        answer = answer or self._mailbox.withdraw()
        self.answered = Approval(waiting_call(posted, self._state), posted, answer)
        return self.answered

    def is_answered(self, call: Call) -> bool:
        """Whether `answered` is for this very call: the same tool, with the same arguments."""
        if self.answered is None:
            return False
        asked = self.answered.call
        return asked.tool == call.tool and asked.arguments == call.arguments

    def consume(self) -> Approval:
        """Use `answered` up. Nothing on disk then lets its call run again."""
        assert self.answered
        approval = self.answered
        self.answered = None
        return replace(approval, answer=self._close(approval.posted.question, approval.answer))

    def consume_on_disk(self) -> None:
        """For a call that the model must make again: only this turn still has its approval."""
        self.answered = self.consume()

    def end_turn(self) -> None:
        """Open a question again if the turn ended before it could use the yes. A no stands."""
        unused = self.answered
        if unused and not unused.is_refusal and self._is_posted(unused.posted.question):
            self._mailbox.reopen()

    def _post(self, posted: PostedQuestion) -> PostedQuestion:
        now = datetime.now(UTC)
        asked = now.replace(microsecond=now.microsecond // 1000 * 1000)  # As it is stored.
        lifetime = self._state.setup.settings.ask_expires
        expires = asked + timedelta(milliseconds=round(lifetime * 1000)) if lifetime else None
        question = replace(self._recorder.cleaned(posted.question), asked=asked, expires=expires)
        posted = replace(posted, question=question, needs_id=self._state.asker_has_answered)
        self._mailbox.post(posted)
        return posted

    def _parks(self, posted: PostedQuestion) -> bool:
        if self._may_park and not has_expired(posted.question):
            self.parked = posted.question
        return self.parked is not None

    def _close(self, question: Question, answer: Answer | None) -> Answer | None:
        """Record the answer and remove the question. One that came at the last moment counts."""
        if answer and not self._is_posted(question):
            return answer  # `consume_on_disk` has done this.
        answer = answer or self._mailbox.withdraw()
        if answer is None:
            self.has_refused = True
            if has_expired(question):
                self._recorder.expired(question)
            return None
        self._collect(question)  # To report an answer.txt that came too late.
        self._recorder.answered(question, answer)
        self._mailbox.close()
        return answer

    async def _wait(self, posted: PostedQuestion, *, was_parked: bool = False) -> Answer | None:
        """The first answer by any route. None if nobody is there, or once the question expires."""
        question = posted.question
        self._recorder.asked(question)
        asking = asyncio.create_task(self._ask_the_asker(question))
        try:
            while not has_expired(question):
                answer = self._collect(question)
                if asking.done():
                    # The asker's own copy is not scrubbed, as a tool or a server may need it.
                    answer = asking.result() or answer
                if answer or (asking.done() and not self._waits):
                    return answer
                await _pause(asking)
            return self._collect(question)
        except asyncio.CancelledError:
            # A run that parked, or was told to wait, keeps its question whatever cut this short.
            if posted.call is None:
                self._mailbox.close()
            elif not (was_parked or self._waits):
                self._mailbox.withdraw()
            raise
        finally:
            asking.cancel()
            # The asker must have put its screen in order before the next question.
            await asyncio.wait([asking])

    async def _ask_the_asker(self, question: Question) -> Answer | None:
        """The asker's answer, if it gave one and that was the first."""
        if self._asker is None:
            return None
        try:
            given = _as_answer(await self._asker.ask(question))
            recorded = self._mailbox.answer(given, question.id)
        except EOFError:
            return None
        except UsageError as refusal:  # It came second, or does not fit.
            self._warn(describe(refusal))
            return None
        except Exception as error:
            self._warn(f"Asking failed: {describe(error)}")
            return None
        self._state.asker_has_answered = True
        return replace(recorded, text=given.text, words=given.words)

    def _collect(self, question: Question) -> Answer | None:
        if not self._mailbox.may_have_answer():
            return None
        answer, is_one_ignored = self._mailbox.collect()
        if is_one_ignored and answer:
            self._warn(_("An answer in answer.txt was ignored: another came first."))
        elif is_one_ignored:
            self._warn(
                _("An answer was ignored: it does not begin with the id {id}.", id=question.id)
            )
        return answer

    def _is_posted(self, question: Question) -> bool:
        posted = self._mailbox.read()
        return posted is not None and posted.question.id == question.id

    def _warn(self, text: str) -> None:
        self._recorder.notice(text, "warning")


def _as_answer(reply: Answer) -> Answer:
    """An asker may return any object that has a `text`. It cannot choose the answer's time."""
    if isinstance(reply, Answer):
        return replace(reply, text=str(reply.text), answered=None)
    return Answer(str(reply.text))


async def _pause(asking: asyncio.Task[Answer | None]) -> None:
    """Wait until the next look at the mailbox, or until the asker returns."""
    if asking.done():
        await asyncio.sleep(_POLL_SECONDS)
    else:
        await asyncio.wait([asking], timeout=_POLL_SECONDS)
