"""The questions that are up in chats: each is sent once, and takes one answer."""

import time
from pathlib import Path

from agentkit import Question, UsageError
from agentkit.extending import inert
from agentkit.runs import Run, find_run
from agentkit_telegram import cards
from agentkit_telegram.bot_api import BotApi
from agentkit_telegram.store import Posting, Store
from agentkit_telegram.text import Block

_RESEND_SECONDS = 60


class PostedQuestions:
    def __init__(self, api: BotApi, store: Store, project: Path) -> None:
        self._api, self._store, self._project = api, store, project
        self._unreachable_until: dict[int, float] = {}

    def run(self, id: str) -> Run | None:
        """The run as it is now, unless it has been deleted or damaged."""
        try:
            return find_run(id, self._project)
        except (UsageError, FileNotFoundError):
            return None

    def question_of(self, posting: Posting) -> Question | None:
        """The posting's question, if its run still waits on that one."""
        run = self.run(posting.run)
        question = run.question if run else None
        return question if question and question.id == posting.question else None

    def is_reachable(self, chat: int) -> bool:
        return time.monotonic() >= self._unreachable_until.get(chat, 0)

    async def post(self, chat: int, id: str) -> None:
        """Send the run's open question, if it has one that is not up yet."""
        run = self.run(id)
        if not (run and run.question) or self._store.posting_of(id, run.question.id):
            return
        posting, blocks = Posting(chat, id, run.question.id), cards.blocks(run.question)
        if self._store.runs.get(chat) != id:
            blocks.insert(0, Block(inert(f"The run {id} of {run.agent} waits: {run.title}"), "i"))
        self._store.postings[posting.key] = posting
        buttons = cards.buttons(run.question, posting)
        posting.messages = await self._api.send(chat, *blocks, buttons=buttons)
        if not posting.messages:
            self._unreachable_until[chat] = time.monotonic() + _RESEND_SECONDS
            self._store.postings.pop(posting.key, None)
        self._store.save()

    def claim(self, posting: Posting) -> None:
        """From here on it takes no other answer. `forget` it once the run has had this one."""
        posting.is_answered = True
        self._store.save()

    def forget(self, posting: Posting) -> None:
        self._store.postings.pop(posting.key, None)
        self._store.save()

    async def remove_buttons(self, posting: Posting) -> None:
        if posting.messages:
            await self._api.set_buttons(posting.chat, posting.messages[-1], None)

    async def clear_settled(self) -> None:
        """Take down the questions that were answered somewhere else."""
        for posting in list(self._store.postings.values()):
            if posting.messages and not posting.is_answered and not self.question_of(posting):
                self.forget(posting)
                await self.remove_buttons(posting)
