"""Putting a run's questions to the person in the editor."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from acp import schema

from agentkit import Answer, Question
from agentkit_acp import choices
from agentkit_acp.calls import CallCards
from agentkit_acp.editor import DismissedError, Editor, NoAnswerError
from agentkit_acp.text import one_line

_ANSWERED_BY = "acp"


class EditorAsker:
    """A session's `Asker`. Whatever is not an answer counts as nobody being there, never as a yes.

    Consent is asked as a permission. A choice is not, since an editor may grant those by itself:
    it is a form, or else a message that the person's next prompt answers.
    """

    def __init__(
        self, editor: Editor, cards: CallCards, cancel_turn: Callable[[], Awaitable[None]]
    ) -> None:
        self._editor = editor
        self._cards = cards
        self._cancel_turn = cancel_turn
        self._caught_up: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._asking: asyncio.Task[Answer] | None = None
        self._replies: asyncio.Queue[str] = asyncio.Queue()
        self._has_editor_left = False
        self.is_unanswered = False
        """Whether the latest question is open, or was left without an answer."""
        self.wants_reply = asyncio.Event()
        """Set while a question waits for the person's next prompt."""

    async def ask(self, question: Question) -> Answer:
        if self._has_editor_left:
            raise EOFError
        self.is_unanswered = True
        self._asking = asyncio.create_task(self._put(question))
        try:
            answer = await self._asking
        except asyncio.CancelledError:
            if self._has_editor_left:
                raise EOFError from None
            self.is_unanswered = False
            raise
        self.is_unanswered = False
        return replace(answer, by=_ANSWERED_BY)

    def catch_up(self, question: Question) -> None:
        """Note that the editor has been sent every event that came before this question."""
        self._caught_up[question.id].set()

    def reply(self, text: str) -> None:
        """Answer the question that waits for a prompt."""
        self.wants_reply.clear()
        self._replies.put_nowait(text)

    def editor_has_left(self) -> None:
        self._has_editor_left = True
        if self._asking:
            self._asking.cancel()

    async def _put(self, question: Question) -> Answer:
        await self._caught_up[question.id].wait()
        del self._caught_up[question.id]
        try:
            if question.kind != "choice":
                return await self._ask_consent(question)
            if self._editor.has_forms:
                return await self._ask_by_form(question)
            return await self._ask_by_message(question)
        except NoAnswerError:
            await self._editor.notify(f"The editor gave no usable answer to: {question.title}")
            raise EOFError from None
        except DismissedError:
            await self._cancel_turn()
            # The turn's end cancels this. To raise sooner would park the question instead.
            never: asyncio.Future[Answer] = asyncio.Future()
            return await never

    async def _ask_consent(self, question: Question) -> Answer:
        card = await self._cards.card_for(question)
        chosen = await self._editor.choose(card, _permission_options(question))
        is_yes = chosen.kind != "reject_once"
        await self._cards.answered(question, card.tool_call_id, is_yes=is_yes)
        return Answer(picked=[int(chosen.option_id)])

    async def _ask_by_form(self, question: Question) -> Answer:
        message = f"{question.title}\n\n{question.detail}".strip()
        fields = await self._editor.fill_in(message, choices.as_form(question))
        return choices.read_form(question, fields)

    async def _ask_by_message(self, question: Question) -> Answer:
        await self._editor.say(choices.as_message(question))
        self._replies = asyncio.Queue()  # A reply that came too late is not for this question.
        self.wants_reply.set()
        try:
            return Answer(await self._replies.get())
        finally:
            self.wants_reply.clear()


def _permission_options(question: Question) -> list[schema.PermissionOption]:
    """Option 1 is yes and 2 is no. An approval's others are a lasting yes, and a plan's a no."""
    options = []
    for number, label in enumerate(question.options, 1):
        kind: schema.PermissionOptionKind = "reject_once"
        if number == 1:
            kind = "allow_once"
        elif number >= 3 and question.kind == "approval":
            kind = "allow_always"
        name = one_line(label)
        options.append(schema.PermissionOption(option_id=str(number), name=name, kind=kind))
    return options
