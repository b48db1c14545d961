"""The chat loop: messages become turns and slash commands are run, one after another."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any

from rich.text import Text

from agentkit import events
from agentkit.asking import Answer, Question, normalise
from agentkit.backends.choice import AnySession, Backend
from agentkit.chat import widgets
from agentkit.chat.editing import mentioned_files
from agentkit.chat.view import Line, View
from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.runs import Run
from agentkit.terminal.changing import ask_allowing_changes
from agentkit.terminal.drawing import markdown, question_panel
from agentkit.terminal.wording import summary

Opener = Callable[..., AbstractAsyncContextManager[AnySession]]
"""`Session.open` or `Session.resume`, with all but its keyword arguments already bound."""

_EXIT_PARKED = 5


class Chat:
    """Connects a view to a session, and is that session's asker."""

    session: AnySession

    def __init__(
        self,
        view: View,
        backend: Backend,
        options: dict[str, Any],
        obey: "Callable[[Chat, str], Awaitable[None]]",
    ) -> None:
        self.view = view
        self.backend = backend
        self.options = options
        """The keywords that each session of this chat is opened with."""
        self.last_answer = ""
        self._last_exit_code = 0
        self._obey = obey
        """Runs a slash command."""
        self._session_stack = AsyncExitStack()

    async def run(self, opener: Opener) -> int:
        """Chat until the person leaves, and return the exit code.

        If the first session cannot open, nothing is drawn.
        """
        await self._open(opener)
        try:
            await self.view.run(lambda: self._converse(opener))
            self._show_how_to_resume()
            return self._exit_code()
        finally:
            await self._session_stack.aclose()

    async def switch(self, opener: Opener) -> None:
        """Move to another session. If it cannot open, the present one stays."""
        await self._open(opener)
        await self._greet()

    async def send(self, line: Line) -> None:
        """Run a turn on a message. A typed one takes along the files that it names with `@`."""
        if line.is_typed:
            files = mentioned_files(line.text, self.session.agent.files)
            await self.watch_and_steer(self.session.send(line.text, attach=files))
        else:
            await self.watch_and_steer(self.session.send("", piped=line.text))

    async def watch_and_steer(self, turn: AsyncIterator[events.Event]) -> None:
        """Like `watch`, for a turn that takes the messages which are typed meanwhile."""
        self.view.steer = self._steer
        try:
            await self.watch(turn)
        finally:
            self.view.steer = None

    async def watch(
        self, turn: AsyncIterator[events.Event], draw_answer: Callable[[str], None] | None = None
    ) -> events.Result:
        """Show a turn's events as they arrive, and return its result."""
        has_streamed_text = False
        async for event in turn:
            if isinstance(event, events.Text):
                has_streamed_text = True
            self.view.show(event)
        assert isinstance(event, events.Result)
        await self.list_commands()
        if event.text:
            self.last_answer = event.text
        self._last_exit_code = event.exit_code
        if event.data is not None or (event.text and not has_streamed_text):
            (draw_answer or self._draw_unstreamed_answer)(event.text)
        if event.error:
            self.view.say(event.error, "error")
        elif event.status == "interrupted":
            self.view.say(_("Interrupted."), "warning")
        return event

    async def choose(self, title: str, options: list[str]) -> str:
        """Ask one of the chat's own questions. Returns an option, other words, or an empty text."""
        look = self.view.screen.look
        question = Question(title, options=tuple(map(look.words, options)))
        self.view.draw(question_panel(question, look))
        answer = await self._read_answer(question)
        return normalise(question, answer).text

    async def ask(self, question: Question) -> Answer:
        """Get the answer to one of the session's questions."""
        return await ask_allowing_changes(question, self._read_answer, self._say_scrubbed)

    async def list_commands(self, *, connect: bool = False) -> None:
        """Learn the session's commands again. `connect` starts the MCP servers, for theirs."""
        status = await self.session.status(connect=connect)
        self.view.list_commands(status.commands)

    def run_so_far(self) -> Run | None:
        """The session's run, or None until something has been said."""
        if not self.session.id:
            return None
        run = self.backend.find(self.session.id)
        first_entry = next(run.transcript(), None)
        return run if first_entry else None

    async def _read_answer(self, question: Question) -> Answer:
        """`/exit` is no answer: it leaves the question open, and ends the chat after the turn."""
        answer = await self.view.ask(question)
        line = Line(answer.text)
        if line.asks_to_leave:
            self.view.waiting.appendleft(line)
            raise EOFError
        return answer

    def _say_scrubbed(self, text: str, role: str) -> None:
        self.view.say(self.session.scrub(self.view.screen.look.words(text)), role)

    async def _open(self, opener: Opener) -> None:
        """Open a session, and only then close the previous one."""
        stack = AsyncExitStack()
        self.session = await stack.enter_async_context(opener(asker=self, **self.options))
        previous_stack = self._session_stack
        self._session_stack = stack
        status = await self.session.status()
        self.view.attach(self.session, status.commands)
        if status.mcp_servers and self.view.has_keyboard:  # So that their prompts are completed.
            stack.callback(asyncio.create_task(self.list_commands(connect=True)).cancel)
        await previous_stack.aclose()

    async def _converse(self, opener: Opener) -> None:
        """Handle lines until the person leaves."""
        with suppress(EOFError):
            await self._showing_errors(self._offer_writable_folder(opener))
            await self._showing_errors(self._greet())
            while True:
                line = await self.view.next_line()
                await self._showing_errors(self._handle(line))

    async def _showing_errors(self, step: Awaitable[None]) -> None:
        """Run one step. If it fails, show the error and let the chat go on."""
        try:
            await step
        except (AgentkitError, OSError) as error:
            self.view.say(describe(error), "error")

    async def _handle(self, line: Line) -> None:
        """Echo a line, then run it as a command or send it as a message."""
        if not line.text.strip():
            return
        self._echo(line)
        if not line.is_command:
            await self.send(line)
        elif line.text.startswith("!"):
            await self._run_in_shell(line.text)
        else:
            await self._obey(self, line.text)

    def _echo(self, line: Line) -> None:
        scrubbed = self.session.scrub(line.text)
        self.view.draw(widgets.said_by_person(scrubbed, self.view.screen.look))

    async def _steer(self, line: Line) -> None:
        """Hand a message to the turn. One with files, or one that it will not take, waits."""
        if mentioned_files(line.text, self.session.agent.files):
            self.view.queue(line)
            return
        try:
            await self.session.steer(line.text)
        except (AgentkitError, OSError):
            self.view.queue(line)
        else:
            self._echo(line)

    async def _run_in_shell(self, line: str) -> None:
        await self.watch(self.session.command(line), draw_answer=self._draw_output)

    def _draw_output(self, text: str) -> None:
        self.view.draw(Text(self.view.screen.look.words(text), overflow="fold"), "answer")

    def _draw_unstreamed_answer(self, text: str) -> None:
        if text.startswith("{"):
            text = f"```json\n{text}\n```"
        self.view.draw(markdown(text), "answer")

    async def _greet(self) -> None:
        """Draw the header. For a resumed run, redraw it and ask its parked question again."""
        look = self.view.screen.look
        run = self.run_so_far()
        self.view.draw(widgets.header(self.session, look))
        self.last_answer = ""
        if run is None:
            return
        for drawn, kind in widgets.redrawn(run, look):
            self.view.draw(drawn, kind)
        for message in run.conversation():
            if message.role == "assistant":
                self.last_answer = message.text
        if self.session.question:
            await self.watch_and_steer(self.session.answer())

    async def _offer_writable_folder(self, opener: Opener) -> None:
        """In a new chat with an agent that edits files but may write nowhere, ask for a folder."""
        agent = self.session.agent
        status = await self.session.status()
        can_edit = "Write" in status.tools or "Edit" in status.tools
        is_new = self.run_so_far() is None
        needs_folder = can_edit and not agent.files.writable
        if not (needs_folder and is_new and self.view.has_keyboard):
            return
        look = self.view.screen.look
        nowhere = look.words(_("Nowhere"))
        everywhere = look.words(_("The whole project"))
        title = _(
            "{agent} can edit files. Where may it write? You can name any folder.", agent=agent.name
        )
        folder = await self.choose(title, ["drafts", everywhere, nowhere])
        if folder in ("", nowhere):
            return
        if folder == everywhere:
            folder = "."
        self.options["extra_writable_dirs"] = [folder]
        await self._open(opener)

    def _show_how_to_resume(self) -> None:
        run = self.run_so_far()
        if run is None:
            return
        screen = self.view.screen
        screen.say(summary(run.id, run.usage), "muted")
        screen.say(_("To continue: {command}", command=f"agentkit resume {run.id}"), "muted")

    def _exit_code(self) -> int:
        if self.session.question:
            return _EXIT_PARKED
        if self.view.has_keyboard:
            return 0
        # With nobody watching, the exit code is all that says how the last turn ended.
        return self._last_exit_code
