"""A chat in a terminal: history goes to the scrollback, and only the bottom lines are redrawn."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from prompt_toolkit import Application
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.input import create_input
from prompt_toolkit.output.vt100 import Vt100_Output
from rich.console import Group, RenderableType
from rich.rule import Rule
from rich.text import Text

from agentkit.asking import Answer, Question
from agentkit.chat import footer
from agentkit.chat.input_line import InputLine
from agentkit.chat.keys import bindings
from agentkit.chat.layout import build_layout
from agentkit.chat.view import Line, View
from agentkit.chat.widgets import status_line
from agentkit.spec.extension import SessionStatus
from agentkit.terminal.screen import Screen


class LiveView(View):
    """A view that keeps an input line and a status line at the bottom of the terminal."""

    has_keyboard = True

    def __init__(
        self, screen: Screen, commands: Mapping[str, str], terminal: TextIO, history: Path | None
    ) -> None:
        super().__init__(screen, commands)
        self._input = InputLine(self, history, self._run_in_background)
        self._status: SessionStatus | None = None
        self._app = self._build_app(terminal)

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

    def queue(self, line: Line) -> None:
        self._input.queue(line)

    async def next_line(self) -> Line:
        return await self._input.next_line()

    async def ask(self, question: Question) -> Answer:
        return await self._input.ask(question)

    def _build_app(self, terminal: TextIO) -> Application[None]:
        layout, style = build_layout(
            self._input.buffer, self._above_input, self._prompt_mark, self._below_input
        )
        output = Vt100_Output.from_pty(self.screen.stream)
        output.enable_cpr = False  # Nothing here is placed by the cursor's row.
        app: Application[None] = Application(
            layout,
            style,
            key_bindings=bindings(self._input),
            input=create_input(terminal),
            output=output,
            erase_when_done=True,
            min_redraw_interval=0.03,
            before_render=lambda app: self._print_ready(),
        )
        # Wait only briefly for the rest of a key sequence, or Esc would seem to do nothing.
        app.ttimeoutlen = 0.05
        app.timeoutlen = 0.1
        app.key_processor.before_key_press += lambda sender: self._input.note_key_press()
        return app

    def _run_in_background(self, work: Coroutine[Any, Any, None]) -> None:
        self._app.create_background_task(work)

    async def _draw_until_cancelled(self) -> None:
        def start_ticking() -> None:
            self._run_in_background(self._tick())

        try:
            with suppress(EOFError):  # The terminal has gone.
                await self._app.run_async(
                    start_ticking, set_exception_handler=False, handle_sigint=False
                )
        finally:
            self._input.close()

    async def _tick(self) -> None:
        """Keep the spinner turning and the status line current."""
        while True:
            status = await self.session.status() if self.session else None
            if self.transcript.action or status != self._status:
                self._status = status
                self.refresh()
            await asyncio.sleep(0.1)

    def _print_ready(self) -> None:
        """Move the finished part of the transcript to the scrollback."""
        ready = self.transcript.take()
        if not ready:
            return
        if self._app.is_running:
            self._app.renderer.erase()
        self.screen.console.print(Group(*ready))

    def _above_input(self) -> ANSI:
        """The open question's options, or else the turn in progress and the queued messages."""
        look = self.screen.look
        open_question = self._input.open_question
        parts: list[RenderableType] = []
        if open_question:
            parts += footer.choices(open_question.question, self._input.buffer.text, look)
        else:
            parts += self.transcript.in_motion()
            parts.append(Text())
            if self.transcript.action:
                parts.append(footer.activity(self.transcript.action, look))
            if self.session:
                parts += footer.queued(list(self.waiting), self.session.scrub, look)
        parts.append(Rule(style="muted"))
        max_lines = max(3, self.screen.console.height - 8)
        return footer.as_ansi(self.screen.console, parts, max_lines)

    def _prompt_mark(self) -> ANSI:
        mark = "? " if self._input.open_question else "❯ "
        return footer.as_ansi(self.screen.console, [Text(mark, "accent")], 1)

    def _below_input(self) -> ANSI:
        """The status line, followed by the hint."""
        look = self.screen.look
        line = status_line(self._status, look) if self._status else Text()
        if self._input.hint:
            line.append(f"  {look.words(self._input.hint)}", "warning")
        return footer.as_ansi(self.screen.console, [Rule(style="muted"), line], 2)
