"""Asking a session's questions in the terminal, outside a chat."""

import asyncio
import signal
import termios
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.output import create_output

from agentkit.asking import Answer, Question
from agentkit.terminal.changing import ask_allowing_changes
from agentkit.terminal.drawing import question_panel
from agentkit.terminal.screen import Screen
from agentkit.terminal.wording import how_to_answer, option_lines

SETTLING_SECONDS = 0.3
"""Keys pressed this soon after a question appears were meant for something else."""


class _InterruptedError(Exception):
    """Ctrl+C was pressed at the prompt."""


class TerminalAsker:
    """Draws a question and reads its answer, inside `make_room`, which pauses other drawing."""

    def __init__(
        self,
        terminal: TextIO,
        screen: Screen,
        make_room: Callable[[], AbstractContextManager[object]],
    ) -> None:
        self._terminal = terminal
        self._screen = screen
        self._make_room = make_room

    async def ask(self, question: Question) -> Answer:
        await asyncio.sleep(0.05)  # Let the events before this question be drawn first.
        with self._make_room():
            self._screen.console.print(question_panel(question, self._screen.look))
            for line in option_lines(question, self._screen.look) + how_to_answer(question):
                self._screen.say(line)
            # Whatever was typed before the question appeared is ignored.
            await asyncio.sleep(SETTLING_SECONDS)
            termios.tcflush(self._terminal, termios.TCIFLUSH)
            try:
                return await ask_allowing_changes(question, self._read, self._screen.say)
            except _InterruptedError:
                # The prompt took Ctrl+C as a key. Make it the signal that it is everywhere else.
                signal.raise_signal(signal.SIGINT)
                await asyncio.Future()  # Wait to be cancelled.
                raise

    async def _read(self, question: Question) -> Answer:
        keys = create_input(self._terminal)
        prompt: PromptSession[str] = PromptSession(
            "❯ ",
            input=keys,
            output=create_output(self._screen.stream),
            interrupt_exception=_InterruptedError,
        )
        while True:
            clear_typeahead(keys)
            text = await prompt.prompt_async(handle_sigint=False, set_exception_handler=False)
            if text.strip() or not question.options:
                return Answer(text)
