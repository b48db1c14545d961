"""One person's chat: a run, and their messages to it, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from agentkit import Answer, Session, inbox
from agentkit_telegram.services import Services
from agentkit_telegram.store import Posting


class Chat:
    def __init__(self, id: int, services: Services) -> None:
        self._id, self._services = id, services
        self._work: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()
        self._held = AsyncExitStack()
        self._session: Session | None = None
        self.is_busy = False

    def tell(self, text: str, message: int, *, is_reply: bool) -> None:
        """A prompt, or the answer to the run's open question.

        A reply to some other message, such as an old question, is never that answer.
        """
        may_answer = not (is_reply or text.startswith("/"))
        self._work.put_nowait(partial(self._tell, text, message, may_answer))

    def carry_on(self, posting: Posting) -> None:
        """Go on from the answer to the posting's question, unless the run has used it already."""
        self._work.put_nowait(partial(self._carry_on, posting))

    def renew(self) -> None:
        self._work.put_nowait(self._renew)

    async def serve(self) -> None:
        """A session stays open between turns, so that tools keep their state: a page, say."""
        services = self._services
        try:
            while True:
                work = await self._next_work()
                self.is_busy = True
                async with services.relay.reporting(self._id):
                    await work()
                self.is_busy = False
        finally:
            await self._release()

    async def _next_work(self) -> Callable[[], Awaitable[None]]:
        """Wait for work. A session is let go after a quiet spell, or if another process asks."""
        if self._session is None or not self._work.empty():
            return await self._work.get()
        arrival = asyncio.create_task(self._work.get())
        wanted = asyncio.create_task(self._session.until_wanted())
        try:
            patience = self._services.options.idle_seconds
            await asyncio.wait([arrival, wanted], timeout=patience, return_when="FIRST_COMPLETED")
            return arrival.result() if arrival.done() else self._release
        finally:
            arrival.cancel()
            wanted.cancel()

    async def _tell(self, text: str, message: int, may_answer: bool) -> None:
        services = self._services
        session = await self._opened()
        run = services.questions.run(session.id)
        if run and run.question and not run.answer:
            posting = services.store.open_posting_of(session.id, run.question.id)
            if may_answer and posting and self._can_answer(posting, message):
                services.questions.answer(posting, Answer(text))
                await services.questions.remove_buttons(posting)
                await self._carry_on(posting)
                return
            await services.api.say(self._id, "That was not sent: a question comes first.")
        else:
            events = session.command(text) if text.startswith("/") else session.send(text)
            await services.relay.play(self._id, session, events)
        await services.questions.post(self._id, services.questions.run(session.id))

    def _can_answer(self, posting: Posting, message: int) -> bool:
        """A "yes" typed before the question arrived was about something else. Ids count up."""
        is_up = posting.chat == self._id and bool(posting.messages)
        return is_up and message > posting.messages[-1]

    async def _carry_on(self, posting: Posting) -> None:
        services = self._services
        run = services.questions.run(posting.run)
        if run is None or run.answer is None:
            return
        if services.store.runs.get(self._id) != run.id:  # /new came between.
            await services.api.say(self._id, f"It has your answer: agentkit resume {run.id}")
            return
        with inbox.resuming(run):
            session = await self._opened()
            await services.relay.play(self._id, session, session.answer(to=posting.question))
        await services.questions.post(self._id, services.questions.run(run.id))

    async def _renew(self) -> None:
        await self._release()
        self._services.store.runs.pop(self._id, None)
        self._services.store.save()
        await self._services.api.say(self._id, "Your next message starts a new run.")

    async def _opened(self) -> Session:
        if self._session:
            return self._session
        services = self._services
        run, env = services.store.runs.get(self._id), services.options.session_env()
        if run and services.questions.run(run):
            opening = Session.resume(run, project=services.project, env=env, on_ask="park")
        else:
            if run:
                await services.api.say(self._id, f"The run {run} is gone. This is a new one.")
            agent = services.options.agent
            opening = Session.open(agent, project=services.project, env=env, on_ask="park")
        self._session = await self._held.enter_async_context(opening)
        services.store.runs[self._id] = self._session.id
        services.store.save()
        return self._session

    async def _release(self) -> None:
        self._session = None
        await self._held.aclose()
