"""The questions that are posted in chats. Each is sent once, and answered through the inbox."""

import time
from dataclasses import replace
from pathlib import Path

from agentkit import Answer, Question, UsageError, inbox
from agentkit.extending import inert
from agentkit.runs import Run
from agentkit_telegram import cards
from agentkit_telegram.bot_api import BotApi
from agentkit_telegram.store import Posting, Store
from agentkit_telegram.text import Block

_RESEND_SECONDS = 60


def answerer(chat: int) -> str:
    """Who an answer from this chat is recorded as being by."""
    return f"telegram:{chat}"


class PostedQuestions:
    """Sends questions with their buttons, and takes the buttons down once they are closed."""

    def __init__(self, api: BotApi, store: Store, project: Path) -> None:
        self._api = api
        self._store = store
        self._project = project
        self._unreachable_until: dict[int, float] = {}

    def find_run(self, id: str) -> Run | None:
        """The run as it is now, unless it has been deleted or damaged."""
        try:
            return inbox.find(id, self._project)
        except (UsageError, FileNotFoundError):
            return None

    def question_of(self, posting: Posting) -> Question | None:
        """The posting's question, if that is still open."""
        run = self.find_run(posting.run)
        if run and run.question and run.question.id == posting.question and not run.answer:
            return run.question
        return None

    def answer(self, posting: Posting, answer: Answer) -> Run:
        """Record the answer. Raises `StaleQuestionError`, which says why, if another came first."""
        masked_text = self._api.mask(answer.text)
        signed = replace(answer, text=masked_text, by=answerer(posting.chat))
        run = inbox.answer(posting.run, signed, to=posting.question, project=self._project)
        self._store.close(posting)
        return run

    def is_reachable(self, chat: int) -> bool:
        """False for a minute after a question could not be delivered to the chat."""
        return time.monotonic() >= self._unreachable_until.get(chat, 0)

    async def post(self, chat: int, run: Run | None) -> None:
        """Send the run's open question, if it has one that is not posted yet."""
        if run is None or run.question is None or run.answer:
            return
        if self._store.open_posting_of(run.id, run.question.id):
            return
        posting = Posting(chat, run.id, run.question.id)
        if not self.question_of(posting):  # It was answered while others were being sent.
            return
        blocks = cards.blocks(run.question)
        if self._store.runs.get(chat) != run.id:
            heading = f"The run {run.id} of {run.agent} waits: {run.title}"
            blocks.insert(0, Block(inert(heading), "i"))
        self._store.postings[posting.key] = posting
        buttons = cards.buttons(run.question, posting)
        posting.messages = await self._api.send(chat, *blocks, buttons=buttons)
        if not posting.messages:
            self._unreachable_until[chat] = time.monotonic() + _RESEND_SECONDS
            self._store.postings.pop(posting.key, None)
        self._store.save()

    async def remove_buttons(self, posting: Posting) -> None:
        if posting.messages:
            await self._api.set_buttons(posting.chat, posting.messages[-1], None)

    async def clear_settled(self) -> list[Posting]:
        """Take down the questions that expired or were answered elsewhere, and return them."""
        settled = []
        for posting in list(self._store.postings.values()):
            if posting.is_showing and not self.question_of(posting):
                self._store.close(posting)
                settled.append(posting)
                await self.remove_buttons(posting)
        return settled
