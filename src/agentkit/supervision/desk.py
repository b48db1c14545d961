"""Putting one question to whoever can answer: the asker, or any program through answer.txt."""

import asyncio

from agentkit.asking import Answer, Asker, Question
from agentkit.errors import describe
from agentkit.i18n import _
from agentkit.runs.mailbox import Mailbox, OpenQuestion
from agentkit.supervision.recorder import Recorder
from agentkit.supervision.state import RunState

_POLL_SECONDS = 0.2


class Desk:
    def __init__(self, state: RunState, recorder: Recorder, asker: Asker | None) -> None:
        self.mailbox = Mailbox(state.folder)
        self.queue = asyncio.Lock()
        """Held from posting a question until it is settled, so that only one is ever open."""
        self._recorder, self._asker = recorder, asker
        self._waits = state.setup.settings.on_ask == "wait"
        self._needs_id = False

    async def ask(self, posted: OpenQuestion) -> Answer | None:
        """None if nobody is there, and the question is then left open."""
        self.mailbox.post(posted)
        try:
            return await self.ask_again(posted.question)
        except asyncio.CancelledError:
            # A run that was told to wait keeps its question, whatever cut the wait short.
            if not (self._waits and posted.call):
                self.mailbox.clear()
            raise

    async def ask_again(self, question: Question) -> Answer | None:
        self._recorder.asked(question)
        answer = self._from_file(question) or await self._race(question)
        if answer:
            self._recorder.answered(question, answer)
        return answer

    async def _race(self, question: Question) -> Answer | None:
        person = asyncio.create_task(self._from_asker(question))
        try:
            while not (answer := self._from_file(question)):
                if not person.done():
                    await asyncio.wait([person], timeout=_POLL_SECONDS)
                elif person.result() or not self._waits:
                    self._needs_id |= person.result() is not None
                    return person.result()
                else:
                    await asyncio.sleep(_POLL_SECONDS)
            return answer
        finally:
            person.cancel()
            # The asker must have put its screen in order before the next question.
            await asyncio.wait([person])

    async def _from_asker(self, question: Question) -> Answer | None:
        try:
            return Answer(str((await self._asker.ask(question)).text)) if self._asker else None
        except EOFError:
            return None
        except Exception as error:
            self._recorder.notice(f"Asking failed: {describe(error)}", "warning")
            return None

    def _from_file(self, question: Question) -> Answer | None:
        collected = self.mailbox.collect()
        if collected is None:
            return None
        meant_for, answer = collected
        # Once the asker has settled a question, a bare answer may be a late one to that.
        if meant_for == question.id or (meant_for is None and not self._needs_id):
            return answer
        ignored = _("An answer was ignored: it does not begin with the id {id}.", id=question.id)
        self._recorder.notice(ignored, "warning")
        return None
