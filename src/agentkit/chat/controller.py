"""The course of a chat: messages become turns, and commands are carried out, one after another."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any

from agentkit import events
from agentkit.asking import Answer, Question, normalise
from agentkit.backends.choice import AnySession, Backend
from agentkit.chat import widgets
from agentkit.chat.editing import mentioned_files
from agentkit.chat.view import Line, View
from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.terminal.drawing import markdown, question_panel
from agentkit.terminal.wording import summary

Opener = Callable[..., AbstractAsyncContextManager[AnySession]]
"""`Session.open` or `Session.resume`, waiting for its keywords."""


class Chat:
    session: AnySession

    def __init__(
        self,
        view: View,
        backend: Backend,
        options: dict[str, Any],
        obey: "Callable[[Chat, str], Awaitable[None]]",
    ) -> None:
        self.view, self.backend = view, backend
        self.options = options
        """The keywords that each session of this chat is opened with."""
        self.last_answer = ""
        self._last_code = 0
        self._obey = obey
        self._holding = AsyncExitStack()

    async def run(self, opener: Opener) -> int:
        """Returns the exit code. If the first session cannot open, nothing is drawn."""
        await self._open(opener)
        try:
            await self.view.run(lambda: self._converse(opener))
            self._take_leave()
            # With nobody watching, the exit code is all that says how the last turn ended.
            return 5 if self.session.question else 0 if self.view.has_keyboard else self._last_code
        finally:
            await self._holding.aclose()

    async def switch(self, opener: Opener) -> None:
        """Move to another session. If it cannot open, the present one stays."""
        await self._open(opener)
        await self._greet()

    async def send(self, line: Line) -> None:
        if line.is_typed:
            files = mentioned_files(line.text, self.session.agent.files)
            await self.watch(self.session.send(line.text, attach=files))
        else:
            await self.watch(self.session.send("", piped=line.text))

    async def watch(self, turn: AsyncIterator[events.Event]) -> events.Result:
        has_spoken = False
        async for event in turn:
            has_spoken |= isinstance(event, events.Text)
            self.view.show(event)
        assert isinstance(event, events.Result)
        self.last_answer, self._last_code = event.text or self.last_answer, event.exit_code
        if event.data is not None or (event.text and not has_spoken):  # It was not streamed.
            self.view.draw(
                markdown(f"```json\n{event.text}\n```" if event.text[:1] == "{" else event.text),
                "answer",
            )
        if event.error:
            self.view.say(event.error, "error")
        elif event.status == "interrupted":
            self.view.say(_("Interrupted."), "warning")
        return event

    async def choose(self, title: str, options: list[str]) -> str:
        """Ask a question of the chat's own. The answer is an option, other words, or empty."""
        look = self.view.screen.look
        question = Question(title, options=tuple(map(look.words, options)))
        self.view.draw(question_panel(question, look))
        return normalise(question, await self.view.ask(question)).text

    async def ask(self, question: Question) -> Answer:
        return await self.view.ask(question)

    async def _open(self, opener: Opener) -> None:
        holding = AsyncExitStack()
        session = await holding.enter_async_context(opener(asker=self, **self.options))
        previous, self._holding, self.session = self._holding, holding, session
        self.view.attach(session, (await session.status()).commands)
        await previous.aclose()

    async def _converse(self, opener: Opener) -> None:
        with suppress(EOFError):
            await self._shown(self._offer_a_folder(opener))
            await self._shown(self._greet())
            while True:
                await self._shown(self._handle(await self.view.next_line()))

    async def _shown(self, step: Awaitable[None]) -> None:
        """An error in one step is shown, and the chat goes on."""
        try:
            await step
        except (AgentkitError, OSError) as error:
            self.view.say(describe(error), "error")

    async def _handle(self, line: Line) -> None:
        if line.text.strip():
            self.view.draw(
                widgets.said_by_person(self.session.scrub(line.text), self.view.screen.look)
            )
            if line.is_typed and line.text.startswith("/"):
                await self._obey(self, line.text)
            else:
                await self.send(line)

    async def _greet(self) -> None:
        look, run = self.view.screen.look, self._run_so_far()
        self.view.draw(widgets.header(self.session, look))
        self.last_answer = ""
        if run is None:
            return
        for drawn, kind in widgets.redrawn(run, look):
            self.view.draw(drawn, kind)
        answers = [message.text for message in run.conversation() if message.role == "assistant"]
        self.last_answer = answers[-1] if answers else ""
        if self.session.question:
            await self.watch(self.session.answer())

    async def _offer_a_folder(self, opener: Opener) -> None:
        agent, tools = self.session.agent, (await self.session.status()).tools
        is_new = self._run_so_far() is None
        if (
            agent.files.writable
            or not ({"Write", "Edit"} & set(tools))
            or not is_new
            or not self.view.has_keyboard
        ):
            return
        nowhere, everywhere = map(
            self.view.screen.look.words, (_("Nowhere"), _("The whole project"))
        )
        title = _(
            "{agent} can edit files. Where may it write? You can name any folder.", agent=agent.name
        )
        folder = await self.choose(title, ["drafts", everywhere, nowhere])
        if folder not in ("", nowhere):
            self.options["extra_writable_dirs"] = ["." if folder == everywhere else folder]
            await self._open(opener)

    def _run_so_far(self) -> Run | None:
        """None until something has been said."""
        run = self.backend.find(self.session.id) if self.session.id else None
        return run if run and next(run.transcript(), None) else None

    def _take_leave(self) -> None:
        if run := self._run_so_far():
            self.view.screen.say(summary(run.id, run.usage), "muted")
            self.view.screen.say(
                _("To continue: {command}", command=f"agentkit resume {run.id}"), "muted"
            )
