"""A chat in a terminal: history goes to the scrollback, and only the bottom lines are redrawn."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from prompt_toolkit import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.input import create_input
from prompt_toolkit.output.vt100 import Vt100_Output
from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from agentkit.asking import Answer, Question
from agentkit.backends.choice import AnySession
from agentkit.chat import footer
from agentkit.chat.editing import ChatCompleter, ScrubbedHistory
from agentkit.chat.keys import bindings
from agentkit.chat.layout import build_layout
from agentkit.chat.transcript import Level
from agentkit.chat.view import Line, View
from agentkit.chat.widgets import status_line
from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.spec.extension import SessionStatus
from agentkit.spec.settings import Mode
from agentkit.terminal.screen import Screen

# A question takes the keyboard only after it has been still this long, so that whatever the
# person was typing stays in their draft.
_STILL_SECONDS = 0.5
_NEXT_MODE: dict[Mode, Mode] = {"guided": "plan", "plan": "interactive", "interactive": "guided"}
_NEXT_LEVEL: dict[Level, Level] = {"calls": "full", "full": "groups", "groups": "calls"}


@dataclass(frozen=True)
class Asking:
    question: Question
    answer: asyncio.Future[Answer | None]
    draft: Document


class LiveView(View):
    has_keyboard = True

    def __init__(
        self, screen: Screen, commands: Mapping[str, str], terminal: TextIO, history: Path | None
    ) -> None:
        super().__init__(screen, commands)
        self.buffer = Buffer(
            completer=ChatCompleter(self),
            history=ScrubbedHistory(history, self) if history else None,
        )
        self.asking: Asking | None = None
        self._status: SessionStatus | None = None
        self._hint = ""
        self._last_key = 0.0
        self._has_left = False
        self._arrival = asyncio.Event()
        layout, style = build_layout(self.buffer, self._above, self._mark, self._below)
        output = Vt100_Output.from_pty(screen.stream)
        output.enable_cpr = False  # Nothing here is placed by the cursor's row.
        self._app: Application[None] = Application(
            layout,
            style,
            key_bindings=bindings(self),
            input=create_input(terminal),
            output=output,
            erase_when_done=True,
            min_redraw_interval=0.03,
            before_render=lambda app: self._print_ready(),
        )
        self._app.ttimeoutlen, self._app.timeoutlen = 0.05, 0.1  # Or Esc would seem to do nothing.
        self._app.key_processor.before_key_press += lambda sender: self._note_key()

    def refresh(self) -> None:
        self._app.invalidate()

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        drawing = asyncio.create_task(self._draw_until_cancelled())
        try:
            await work()
        finally:
            drawing.cancel()
            await asyncio.wait([drawing])
            self._print_ready()

    async def next_line(self) -> Line:
        while not self.waiting:
            if self._has_left:
                raise EOFError
            self._arrival.clear()
            await self._arrival.wait()
        return self.waiting.popleft()

    async def ask(self, question: Question) -> Answer:
        self._last_key = time.monotonic()
        while (still := time.monotonic() - self._last_key) < _STILL_SECONDS:  # noqa: ASYNC110
            await asyncio.sleep(_STILL_SECONDS - still)
        if self._has_left:
            raise EOFError
        answer: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self.asking = Asking(question, answer, self.buffer.document)
        self.buffer.reset()
        self.refresh()
        try:
            if given := await answer:
                return given
            raise EOFError
        finally:
            self._settle(None)

    def submit(self) -> None:
        text, menu = self.buffer.text, self.buffer.complete_state
        if menu and menu.current_completion and len(menu.completions) > 1:
            self.buffer.complete_state = None
        elif self.asking:
            if text.strip() or not self.asking.question.options:
                self._settle(Answer(text))
        elif text.endswith("\\"):
            self.buffer.document = Document(f"{text[:-1]}\n")
        elif text.strip():
            self.buffer.reset(append_to_history=True)
            self.waiting.append(Line(text))
            self._arrival.set()

    def back_out(self) -> None:
        if self.buffer.complete_state:
            self.buffer.cancel_completion()
        elif self.transcript.action and self.session:
            # What was queued assumed that the turn would finish, so it goes back to the draft.
            if not self.asking:
                self.buffer.document = Document(
                    "\n".join(filter(None, [*(x.text for x in self.waiting), self.buffer.text]))
                )
                self.waiting.clear()
            self._app.create_background_task(self.session.interrupt())
        else:
            self._settle(Answer(""))

    def cancel(self) -> None:
        again = _("Press Ctrl+C again to leave.")
        if self.transcript.action or self.asking:
            self.back_out()
        elif self.buffer.text:
            self.buffer.reset()
        elif self._hint == again:
            self.leave()
        else:
            self._hint = again

    def leave(self) -> None:
        """An open question is left parked. A turn that is under way is interrupted."""
        self._has_left = True
        self.waiting.clear()
        self._arrival.set()
        if self.asking:
            self._settle(None)
        elif self.session:
            self._app.create_background_task(self.session.interrupt())

    def next_mode(self) -> None:
        if self.session and (mode := _NEXT_MODE.get(self.session.agent.settings.mode)):
            self._app.create_background_task(self._set_mode(self.session, mode))

    def next_level(self) -> None:
        self.transcript.level = _NEXT_LEVEL[self.transcript.level]
        self._hint = {
            "calls": _("Tool calls: one line each."),
            "full": _("Tool calls: in full."),
            "groups": _("Tool calls: one line a group."),
        }[self.transcript.level]

    def step_choice(self, step: int) -> None:
        assert self.asking
        numbers = [str(n + 1) for n in range(len(self.asking.question.options))]
        index = (
            numbers.index(self.buffer.text) + step if self.buffer.text in numbers else min(step, 0)
        )
        self.buffer.document = Document(numbers[index % len(numbers)])

    async def _set_mode(self, session: AnySession, mode: Mode) -> None:
        try:
            await session.set_mode(mode)
        except AgentkitError as error:
            self.say(describe(error), "error")

    def _settle(self, answer: Answer | None) -> None:
        """Hand the keyboard back to the draft at once, for the very next key."""
        asking, self.asking = self.asking, None
        if asking:
            self.buffer.reset(asking.draft)
            if not asking.answer.done():
                asking.answer.set_result(answer)

    def _note_key(self) -> None:
        self._last_key = time.monotonic()
        if self.buffer.text or self.transcript.action:
            self._hint = ""

    async def _draw_until_cancelled(self) -> None:
        def start_ticking() -> None:
            self._app.create_background_task(self._tick())

        try:
            with suppress(EOFError):  # The terminal has gone.
                await self._app.run_async(
                    start_ticking, set_exception_handler=False, handle_sigint=False
                )
        finally:
            self._has_left = True
            self._arrival.set()
            self._settle(None)

    async def _tick(self) -> None:
        while True:
            status = await self.session.status() if self.session else None
            if self.transcript.action or status != self._status:
                self._status = status
                self.refresh()
            await asyncio.sleep(0.1)

    def _print_ready(self) -> None:
        if ready := self.transcript.take():
            if self._app.is_running:
                self._app.renderer.erase()
            self.screen.console.print(Group(*ready))

    def _above(self) -> ANSI:
        look, transcript = self.screen.look, self.transcript
        parts: list[RenderableType] = []
        if self.asking:
            parts += footer.choices(self.asking.question, self.buffer.text, look)
        else:
            parts += [*transcript.in_motion(), Text()]
            if transcript.action:
                parts.append(footer.activity(transcript.action, look))
            if self.session:
                parts += footer.queued(list(self.waiting), self.session.scrub, look)
        room = max(3, self.screen.console.height - 8)
        return footer.as_ansi(self.screen.console, [*parts, Rule(style="muted")], room)

    def _mark(self) -> ANSI:
        return footer.as_ansi(
            self.screen.console, [Text("? " if self.asking else "❯ ", "accent")], 1
        )

    def _below(self) -> ANSI:
        look = self.screen.look
        line = status_line(self._status, look) if self._status else Text()
        if self._hint:
            line.append(f"  {look.words(self._hint)}", "warning")
        return footer.as_ansi(self.screen.console, [Rule(style="muted"), line], 2)
