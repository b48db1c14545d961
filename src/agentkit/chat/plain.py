"""A chat without a terminal: a line in, an answer out."""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Mapping

from rich.console import RenderableType

from agentkit import events
from agentkit.asking import Answer, Question
from agentkit.chat.view import Line, View
from agentkit.terminal.screen import Screen
from agentkit.terminal.wording import how_to_answer, option_lines
from agentkit.threads import in_thread


class PlainView(View):
    """Answers go to `out` as the model wrote them, and all else to `screen`."""

    def __init__(self, screen: Screen, commands: Mapping[str, str], out: Screen) -> None:
        super().__init__(screen, commands)
        self._out = out
        # Unbuffered, or a thread that waits for a line would hold a lock when Python exits.
        self._input = io.FileIO(0, closefd=False) if sys.stdin else io.BytesIO()
        self._reading: asyncio.Task[bytes] | None = None

    def show(self, event: events.Event) -> None:
        if isinstance(event, events.Result) and event.text:
            self._out.markdown(event.text)
        if not isinstance(event, events.Text):
            super().show(event)

    def draw(self, drawn: RenderableType, kind: str = "") -> None:
        if kind != "answer":
            super().draw(drawn, kind)

    def refresh(self) -> None:
        for drawn in self.transcript.take():
            self.screen.console.print(drawn)

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        await work()

    async def next_line(self) -> Line:
        if self.waiting:
            return self.waiting.popleft()
        return Line(await self._read())

    async def ask(self, question: Question) -> Answer:
        await asyncio.sleep(0.05)  # Let the question be drawn first.
        for line in option_lines(question, self.screen.look) + how_to_answer(question):
            self.screen.say(line)
        return Answer(await self._read())

    async def _read(self) -> str:
        """Read a line of standard input. Raises `EOFError` at its end."""
        if self._reading is None:
            self._reading = asyncio.create_task(in_thread(self._input.readline))
        # Shielded, so that a line is not lost when its question is answered by another route.
        line = await asyncio.shield(self._reading)
        self._reading = None
        if not line:
            raise EOFError
        return line.decode("utf-8-sig", errors="replace").rstrip("\r\n")
