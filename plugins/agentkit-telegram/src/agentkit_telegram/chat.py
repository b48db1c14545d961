"""One person's chat: a run, and their messages to it, one at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from agentkit import Answer, Session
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

    def answer(self, posting: Posting, answer: Answer) -> None:
        """The posting must have been claimed."""
        self._work.put_nowait(partial(self._answer, posting, answer))

    def renew(self) -> None:
        self._work.put_nowait(self._renew)

    async def serve(self) -> None:
        """A session stays open between turns, so that tools keep their state: a page, say."""
        services = self._services
        try:
            while True:
                patience = services.options.idle_seconds if self._session else None
                try:
                    async with asyncio.timeout(patience):
                        work = await self._work.get()
                except TimeoutError:
                    work = self._release
                self.is_busy = True
                async with services.relay.reporting(self._id):
                    await work()
                self.is_busy = False
        finally:
            await self._release()

    async def _tell(self, text: str, message: int, may_answer: bool) -> None:
        services, session = self._services, await self._opened()
        if question := session.question:
            posting = services.store.posting_of(session.id, question.id)
            if may_answer and posting and self._can_answer(posting, message):
                services.questions.claim(posting)
                await self._answer(posting, Answer(text))
                return
            await services.api.say(self._id, "That was not sent: a question comes first.")
        else:
            events = session.command(text) if text.startswith("/") else session.send(text)
            await services.relay.play(self._id, session, events)
        await services.questions.post(self._id, session.id)

    def _can_answer(self, posting: Posting, message: int) -> bool:
        """A "yes" typed before the question arrived was about something else. Ids count up."""
        is_up = posting.chat == self._id and bool(posting.messages) and not posting.is_answered
        return is_up and message > posting.messages[-1]

    async def _answer(self, posting: Posting, answer: Answer) -> None:
        services = self._services
        try:
            await services.questions.remove_buttons(posting)
            if services.store.runs.get(self._id) != posting.run:
                await services.api.say(self._id, "That was not sent: /new came first.")
                return
            session = await self._opened()
            events = session.answer(answer, to=posting.question)
            await services.relay.play(self._id, session, events)
        finally:
            services.questions.forget(posting)
        await services.questions.post(self._id, session.id)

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
