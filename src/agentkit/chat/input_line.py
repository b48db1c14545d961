"""The live view's input line, where the person types both messages and answers."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document

from agentkit.asking import Answer, Question
from agentkit.backends.choice import AnySession
from agentkit.chat.editing import ChatCompleter, ScrubbedHistory
from agentkit.chat.transcript import Level
from agentkit.chat.view import Line, View
from agentkit.errors import AgentkitError, describe
from agentkit.i18n import _
from agentkit.spec.settings import Mode

# A question takes the keyboard only after it has been idle this long, so that whatever the
# person was typing stays in their draft.
_IDLE_SECONDS = 0.5
_NEXT_MODE: dict[Mode, Mode] = {"guided": "plan", "plan": "interactive", "interactive": "guided"}
_NEXT_LEVEL: dict[Level, Level] = {"calls": "full", "full": "groups", "groups": "calls"}


@dataclass(frozen=True)
class OpenQuestion:
    """A question that has taken over the input line."""

    question: Question
    answer: asyncio.Future[Answer | None]
    """Resolves to None if the person leaves without answering."""
    draft: Document
    """The message that was being typed. It comes back when the question closes."""


class InputLine:
    """The state of the input line, and the actions that keys are bound to."""

    def __init__(
        self,
        view: View,
        history: Path | None,
        run_in_background: Callable[[Coroutine[Any, Any, None]], None],
    ) -> None:
        self.buffer = Buffer(
            completer=ChatCompleter(view),
            history=ScrubbedHistory(history, view) if history else None,
        )
        self.open_question: OpenQuestion | None = None
        self.hint = ""
        """Feedback on a key, shown after the status line."""
        self._view = view
        self._run_in_background = run_in_background
        self._last_key_time = 0.0
        self._latest_question: Question | None = None
        self._has_left = False
        self._line_or_exit = asyncio.Event()

    @property
    def is_choosing(self) -> bool:
        """Whether a question with options is open."""
        return self.open_question is not None and bool(self.open_question.question.options)

    async def next_line(self) -> Line:
        """Wait for the next message. Raises `EOFError` when the person has left."""
        while not self._view.waiting:
            if self._has_left:
                raise EOFError
            self._line_or_exit.clear()
            await self._line_or_exit.wait()
        return self._view.waiting.popleft()

    async def ask(self, question: Question) -> Answer:
        """Set the draft aside and read an answer. Raises `EOFError` if the person leaves."""
        if question is not self._latest_question:  # After `set NAME=VALUE` it is the same one.
            await self._wait_until_idle()
        self._latest_question = question
        if self._has_left:
            raise EOFError
        pending: asyncio.Future[Answer | None] = asyncio.get_running_loop().create_future()
        self.open_question = OpenQuestion(question, pending, self.buffer.document)
        self.buffer.reset()
        self._view.refresh()
        try:
            answer = await pending
            if answer is None:
                raise EOFError
            return answer
        finally:
            self._close_question(None)

    def close(self) -> None:
        """End the input: whatever waits for a message or an answer gets `EOFError`."""
        self._has_left = True
        self._line_or_exit.set()
        self._close_question(None)

    def note_key_press(self) -> None:
        """Restart the idle timer, and drop the hint once the person has moved on."""
        self._last_key_time = time.monotonic()
        if self.buffer.text or self._view.transcript.action:
            self.hint = ""

    def submit(self) -> None:
        """Accept a completion, answer the question, continue the line or send the message."""
        text = self.buffer.text
        menu = self.buffer.complete_state
        if menu and menu.current_completion and len(menu.completions) > 1:
            self.buffer.complete_state = None
        elif self.open_question:
            if text.strip() or not self.is_choosing:
                self._close_question(Answer(text))
        elif text.endswith("\\"):
            self.buffer.document = Document(f"{text[:-1]}\n")
        elif text.strip():
            self.buffer.reset(append_to_history=True)
            self._steer_or_queue(Line(text))

    def queue(self, line: Line) -> None:
        self._view.waiting.append(line)
        self._line_or_exit.set()

    def back_out(self) -> None:
        """Close the completion menu, interrupt the turn, or dismiss the question."""
        session = self._view.session
        if self.buffer.complete_state:
            self.buffer.cancel_completion()
        elif self._view.transcript.action and session:
            # What was queued assumed that the turn would finish, so it goes back to the draft.
            if not self.open_question:
                self._move_queue_to_draft()
            self._run_in_background(session.interrupt())
        else:
            self._close_question(Answer(""))

    def cancel(self) -> None:
        """Back out of a turn or a question, clear the draft, or leave on a second press."""
        press_again = _("Press Ctrl+C again to leave.")
        if self._view.transcript.action or self.open_question:
            self.back_out()
        elif self.buffer.text:
            self.buffer.reset()
        elif self.hint == press_again:
            self.leave()
        else:
            self.hint = press_again

    def leave(self) -> None:
        """End the chat. An open question is left parked, and a turn under way is interrupted."""
        self._has_left = True
        self._view.waiting.clear()
        self._line_or_exit.set()
        if self.open_question:
            self._close_question(None)
        elif self._view.session:
            self._run_in_background(self._view.session.interrupt())

    def next_mode(self) -> None:
        """Cycle through the modes. An autonomous session stays as it is."""
        session = self._view.session
        if not session:
            return
        mode = _NEXT_MODE.get(session.agent.settings.mode)
        if mode:
            self._run_in_background(self._set_mode(session, mode))

    def next_level(self) -> None:
        """Cycle through how much of each tool call is shown."""
        transcript = self._view.transcript
        transcript.level = _NEXT_LEVEL[transcript.level]
        hints = {
            "calls": _("Tool calls: one line each."),
            "full": _("Tool calls: in full."),
            "groups": _("Tool calls: one line a group."),
        }
        self.hint = hints[transcript.level]

    def step_choice(self, step: int) -> None:
        """Select the next option (1) or the previous one (-1), by typing its number."""
        assert self.open_question
        count = len(self.open_question.question.options)
        numbers = [str(number) for number in range(1, count + 1)]
        if self.buffer.text in numbers:
            index = numbers.index(self.buffer.text) + step
        elif step > 0:
            index = 0
        else:
            index = -1
        self.buffer.document = Document(numbers[index % count])

    def _steer_or_queue(self, line: Line) -> None:
        """A message never overtakes what is already queued."""
        view = self._view
        if view.steer and view.transcript.action and not (line.is_command or view.waiting):
            self._run_in_background(view.steer(line))
        else:
            self.queue(line)

    async def _wait_until_idle(self) -> None:
        self._last_key_time = time.monotonic()
        while True:
            idle_seconds = time.monotonic() - self._last_key_time
            if idle_seconds >= _IDLE_SECONDS:
                return
            await asyncio.sleep(_IDLE_SECONDS - idle_seconds)

    def _move_queue_to_draft(self) -> None:
        texts = [line.text for line in self._view.waiting]
        texts.append(self.buffer.text)
        self.buffer.document = Document("\n".join(text for text in texts if text))
        self._view.waiting.clear()

    async def _set_mode(self, session: AnySession, mode: Mode) -> None:
        try:
            await session.set_mode(mode)
        except AgentkitError as error:
            self._view.say(describe(error), "error")

    def _close_question(self, answer: Answer | None) -> None:
        """Resolve the open question, if any, and restore the draft before the very next key."""
        closing = self.open_question
        if closing is None:
            return
        self.open_question = None
        self.buffer.reset(closing.draft)
        if not closing.answer.done():
            closing.answer.set_result(answer)
