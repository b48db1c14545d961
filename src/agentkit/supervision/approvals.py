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
from agentkit.runs.answers import unused_answer_warning
from agentkit.runs.mailbox import PostedQuestion
from agentkit.supervision.preview import waiting_call
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState

_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class Resolution:
    """What came of a question about a call: a yes, a no, a choice, or no answer at all."""

    call: Call
    posted: PostedQuestion
    answer: Answer | None
    """None if nobody was there, or if the question expired."""
    is_closed: bool = False
    """Whether the question has been removed from the mailbox."""

    @property
    def is_refusal(self) -> bool:
        return self.answer is None or is_refusal(self.posted.question, self.answer)


class Approvals:
    """Puts one turn's questions to the asker, and to whoever answers through the inbox.

    An answer is consumed before its call runs: a crash may lose one, but never repeats one.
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
        self.unconsumed: Resolution | None = None
        """What came of an earlier turn's question, until its call is decided on again."""
        self.lacked_a_person = state.record.has_refused
        """Whether something that needed a person was refused without one."""

    async def ask(self, posted: PostedQuestion, call: Call) -> Resolution | None:
        """Ask about a call, and consume the answer. None means that the run parks on it."""
        posted = self._post(posted)
        answer = await self._wait(posted)
        if answer is None and self._try_to_park(posted):
            return None
        return Resolution(call, posted, self._close(posted.question, answer), is_closed=True)

    async def ask_for_server(self, question: Question) -> Answer | None:
        """Ask an MCP server's question. That cannot park, since the server is waiting."""
        answer = None
        async with self.one_at_a_time:
            if self.parked is None:
                posted = self._post(PostedQuestion(question, call=None))
                answer = self._close(posted.question, await self._wait(posted))
        if answer is None:
            self.lacked_a_person = True
            self._warn(_("Nobody was there to answer: {title}", title=question.title))
        return answer

    async def take_up(self, posted: PostedQuestion) -> Resolution | None:
        """Get the answer to an earlier turn's question, asking again if it has none yet.

        It is kept in `unconsumed` until it is consumed. None means that the run parks again.
        """
        answer = self._collect(posted.question) or await self._wait(posted, was_parked=True)
        if answer is None and self._try_to_park(posted):
            return None
        answer = answer or self._mailbox.withdraw_unless_answered()
        self.unconsumed = Resolution(waiting_call(posted, self._state), posted, answer)
        return self.unconsumed

    def drop_expired(self, question: Question) -> bool:
        """Close a parked question that has expired. False if it was answered just in time."""
        if self._mailbox.withdraw_unless_answered():
            return False
        self._recorder.expired(question)
        return True

    def has_resolution_for(self, call: Call) -> bool:
        """Whether `unconsumed` is for this very call: the same tool, with the same arguments."""
        if self.unconsumed is None:
            return False
        asked = self.unconsumed.call
        scrub = self._state.scrub.data  # A replayed call comes from the saved conversation.
        return asked.tool == call.tool and scrub(asked.arguments) == scrub(call.arguments)

    def consume(self) -> Resolution:
        """Use `unconsumed` up. Nothing on disk then lets its call run again."""
        assert self.unconsumed
        resolution = self.unconsumed
        self.unconsumed = None
        return self._closed(resolution)

    def close_but_keep_for_retry(self) -> None:
        """Close the question, for a call that the model must make again within this turn."""
        assert self.unconsumed
        self.unconsumed = self._closed(self.unconsumed)

    def end_turn(self) -> None:
        """Open a question again if the turn ended before it could use the yes. A no stands."""
        unused = self.unconsumed
        if unused is None or unused.is_refusal or unused.is_closed:
            return
        if self._mailbox.reopen():
            self._warn(unused_answer_warning(unused.answer))

    def _post(self, posted: PostedQuestion) -> PostedQuestion:
        now = datetime.now(UTC)
        asked = now.replace(microsecond=now.microsecond // 1000 * 1000)  # As it is stored.
        lifetime = self._state.setup.settings.ask_expires
        expires = asked + timedelta(milliseconds=round(lifetime * 1000)) if lifetime else None
        question = replace(self._recorder.cleaned(posted.question), asked=asked, expires=expires)
        # If the asker settled an earlier question, a file with no id may be a late answer to that.
        needs_id = self._state.asker_has_answered
        posted = replace(posted, question=question, answer_txt_needs_id=needs_id)
        self._mailbox.post(posted)
        return posted

    def _try_to_park(self, posted: PostedQuestion) -> bool:
        if self._may_park and not has_expired(posted.question):
            self.parked = posted.question
        return self.parked is not None

    def _closed(self, resolution: Resolution) -> Resolution:
        if resolution.is_closed:
            return resolution
        answer = self._close(resolution.posted.question, resolution.answer)
        return replace(resolution, answer=answer, is_closed=True)

    def _close(self, question: Question, answer: Answer | None) -> Answer | None:
        """Record the answer and remove the question. One that came at the last moment counts."""
        answer = answer or self._mailbox.withdraw_unless_answered()
        if answer is None:
            self.lacked_a_person = True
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
                self._mailbox.withdraw_unless_answered()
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
        collected = self._mailbox.collect()
        if collected.ignored_answer_txt and collected.answer:
            self._warn(_("An answer in answer.txt was ignored: another came first."))
        elif collected.ignored_answer_txt:
            self._warn(
                _(
                    "answer.txt was ignored: it must be text that begins with the id {id}.",
                    id=question.id,
                )
            )
        return collected.answer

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
