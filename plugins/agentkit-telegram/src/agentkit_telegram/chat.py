"""One person's chat: a run, and their messages to it, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial

from agentkit import Answer, RunBusyError, Session, StaleQuestionError, inbox
from agentkit_telegram.questions import answerer
from agentkit_telegram.services import Services
from agentkit_telegram.store import Posting

Work = Callable[[], Awaitable[None]]


class Chat:
    """One user's private chat. Its methods queue work, which `serve` does in order.

    The session stays open between turns, so that tools keep their state, such as a browser's page.
    """

    def __init__(self, id: int, services: Services) -> None:
        self._id = id
        self._services = services
        self._queue: asyncio.Queue[Work] = asyncio.Queue()
        self._session: Session | None = None
        self._session_stack = AsyncExitStack()
        self.is_busy = False

    def tell(self, text: str, message: int, *, is_reply: bool) -> None:
        """Queue a message, which is a prompt or the answer to the run's open question.

        A reply to some other message, such as an old question, is never that answer.
        """
        may_answer = not is_reply and not text.startswith("/")
        self._queue.put_nowait(partial(self._tell, text, message, may_answer))

    def carry_on(self, posting: Posting) -> None:
        """Queue the turn that follows from the posting's answer, unless the run has used it."""
        self._queue.put_nowait(partial(self._carry_on, posting))

    def renew(self) -> None:
        """Queue `/new`, after which the next message starts a new run."""
        self._queue.put_nowait(self._renew)

    async def serve(self) -> None:
        """Do the queued work, one piece at a time, until cancelled."""
        try:
            while True:
                work = await self._next_work()
                self.is_busy = True
                async with self._services.relay.reporting_errors(self._id):
                    await work()
                self.is_busy = False
        finally:
            await self._close_session()

    async def _next_work(self) -> Work:
        """Wait for the next piece of work.

        After a quiet spell, or if another process asks for the run, that is to close the session.
        """
        if self._session is None or not self._queue.empty():
            return await self._queue.get()
        arrival = asyncio.create_task(self._queue.get())
        wanted = asyncio.create_task(self._session.until_wanted())
        try:
            timeout = self._services.options.idle_seconds
            await asyncio.wait([arrival, wanted], timeout=timeout, return_when="FIRST_COMPLETED")
            if arrival.done():
                return arrival.result()
            return self._close_session
        finally:
            arrival.cancel()
            wanted.cancel()

    async def _tell(self, text: str, message: int, may_answer: bool) -> None:
        """Run a turn. If a question is open, the message answers it or is turned away."""
        services = self._services
        session = await self._open_session()
        run = services.questions.find_run(session.id)
        if run and run.question and not run.answer:
            posting = services.store.open_posting_of(session.id, run.question.id)
            if may_answer and posting and self._was_written_after(posting, message):
                await self._answer(posting, text)
                return
            await services.api.say(self._id, "That was not sent: a question comes first.")
        else:
            events = session.command(text) if text.startswith("/") else session.send(text)
            await services.relay.play(self._id, session, events)
        await self._post_open_question(session.id)

    def _was_written_after(self, posting: Posting, message: int) -> bool:
        """Whether the message came after the question arrived in this chat.

        A "yes" typed before then was about something else. A chat's message ids count up.
        """
        if posting.chat != self._id or not posting.messages:
            return False
        return message > posting.messages[-1]

    async def _answer(self, posting: Posting, text: str) -> None:
        self._services.questions.answer(posting, Answer(text))
        await self._services.questions.remove_buttons(posting)
        await self._carry_on(posting)

    async def _carry_on(self, posting: Posting) -> None:
        services = self._services
        run = services.questions.find_run(posting.run)
        if run is None or run.answer is None:
            return
        if services.store.runs.get(self._id) != run.id:  # The chat has had /new since it asked.
            await services.api.say(self._id, f"It has your answer: agentkit resume {run.id}")
            return
        # If the run cannot be opened, only an answer from this chat may be taken back.
        is_ours = run.answer.by == answerer(self._id)
        with inbox.resuming(run) if is_ours else suppress(RunBusyError, StaleQuestionError):
            session = await self._open_session()
            events = session.answer(to=posting.question)
            await services.relay.play(self._id, session, events)
        await self._post_open_question(run.id)

    async def _post_open_question(self, run_id: str) -> None:
        questions = self._services.questions
        await questions.post(self._id, questions.find_run(run_id))

    async def _renew(self) -> None:
        await self._close_session()
        self._services.store.runs.pop(self._id, None)
        self._services.store.save()
        await self._services.api.say(self._id, "Your next message starts a new run.")

    async def _open_session(self) -> Session:
        """The chat's session. If none is open, resume the chat's run or start a new one."""
        if self._session:
            return self._session
        services = self._services
        run_id = services.store.runs.get(self._id)
        options = services.session_options()
        if run_id and services.questions.find_run(run_id):
            opening = Session.resume(run_id, on_ask="park", **options)
        else:
            if run_id:
                await services.api.say(self._id, f"The run {run_id} is gone. This is a new one.")
            agent = services.options.agent
            opening = Session.open(agent, on_ask="park", **options)
        self._session = await self._session_stack.enter_async_context(opening)
        services.store.runs[self._id] = self._session.id
        services.store.save()
        return self._session

    async def _close_session(self) -> None:
        self._session = None
        await self._session_stack.aclose()
