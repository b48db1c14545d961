"""Who may speak to the bot, and where each message and press goes."""

import asyncio
from collections.abc import Mapping
from functools import partial

from telegram import CallbackQuery, Message, Update

from agentkit import AgentkitError, Answer, Question
from agentkit_telegram import cards
from agentkit_telegram.chat import Chat, Work
from agentkit_telegram.inbox import carry_on
from agentkit_telegram.services import Services
from agentkit_telegram.store import Posting

_STALE = "That question is no longer open."
_NO_SUCH_OPTION = Answer(picked=[0])
_HELP = """Write, and the agent answers. Answer its questions by button, or by replying to them.

/new starts a new run
/stop ends the turn under way
/help shows this

Any other /command is the agent's own, such as a skill."""


class Router:
    """Hands each message and button press to its chat or its question.

    It never waits, so updates take effect in order and a slow chat holds up no other.
    """

    def __init__(
        self, services: Services, chats: Mapping[int, Chat], tasks: asyncio.TaskGroup
    ) -> None:
        self._services = services
        self._chats = chats
        self._tasks = tasks

    def route(self, update: Update) -> None:
        """Act on an update, if it comes from a listed user in their private chat."""
        user = update.effective_user
        chat = update.effective_chat
        if user is None or chat is None:
            return
        if user.id not in self._chats:
            self._services.api.log(f"Ignored the user {user.id}, who is not listed.")
        elif chat.id != user.id:  # In a group, strangers would read along.
            self._services.api.log(f"Ignored the chat {chat.id}, which is not private.")
        elif update.callback_query:
            self._on_press(user.id, update.callback_query)
        elif update.message:
            self._on_message(user.id, update.message)

    def _on_message(self, chat: int, message: Message) -> None:
        text = message.text
        if not text or not text.strip():
            self._say(chat, "Only text can be read here.")
            return
        command = text.split()[0]
        if command in ("/start", "/help"):
            self._say(chat, _HELP)
        elif command == "/new":
            self._chats[chat].renew()
        elif command == "/stop":
            self._spawn(chat, partial(self._stop, chat))
        else:
            self._on_text(chat, message, text)

    def _on_text(self, chat: int, message: Message, text: str) -> None:
        """Answer the question that the message replies to, or else pass it to the chat's run."""
        quoted = message.reply_to_message
        posting = None
        if quoted:
            posting = self._services.store.posting_at(chat, quoted.message_id)
        if posting is None:
            self._chats[chat].tell(text, message.message_id, is_reply=quoted is not None)
            return
        refusal = self._deliver(posting, Answer(text))
        if refusal:
            self._say(chat, refusal)

    def _on_press(self, chat: int, press: CallbackQuery) -> None:
        key, choice = cards.read_press(press.data)
        posting = self._services.store.postings.get(key)
        note: str | None = _STALE
        if posting and posting.chat == chat:
            try:
                note = self._choose(posting, choice)
            except (AgentkitError, OSError) as error:
                note = str(error)
        self._spawn(chat, partial(self._services.api.acknowledge, press.id, note))

    def _choose(self, posting: Posting, choice: str) -> str | None:
        """Act on a button, and return what to tell the person."""
        question = self._services.questions.question_of(posting)
        if question is None:  # The inbox refuses this, and says what became of the question.
            return self._deliver(posting, _NO_SUCH_OPTION)
        if question.multiple and choice == cards.DONE:
            if not posting.picked:
                return "Pick at least one."
            return self._deliver(posting, Answer(picked=posting.picked))
        numbers = [str(number) for number in range(1, len(question.options) + 1)]
        if choice not in numbers:
            return "That is not one of the options."
        if not question.multiple:
            return self._deliver(posting, Answer(picked=[int(choice)]))
        posting.toggle(int(choice))
        self._services.store.save()
        self._spawn(posting.chat, partial(self._show_picks, posting, question))
        return None

    def _deliver(self, posting: Posting, answer: Answer) -> str | None:
        """Answer through the inbox, and have the run carry on. Returns the reason if refused."""
        services = self._services
        try:
            run = services.questions.answer(posting, answer)
        except (AgentkitError, OSError) as refusal:
            return str(refusal)
        self._spawn(posting.chat, partial(services.questions.remove_buttons, posting))
        if services.store.runs.get(posting.chat) == posting.run:
            self._chats[posting.chat].carry_on(posting)
        else:
            self._spawn(posting.chat, partial(carry_on, services, posting, run))
        return None

    async def _show_picks(self, posting: Posting, question: Question) -> None:
        """Redraw the buttons, with a tick on each option that is picked."""
        if posting.messages:
            buttons = cards.buttons(question, posting)
            await self._services.api.set_buttons(posting.chat, posting.messages[-1], buttons)

    async def _stop(self, chat: int) -> None:
        if not await self._services.relay.interrupt(chat):
            await self._services.api.say(chat, "Nothing is under way.")

    def _say(self, chat: int, text: str) -> None:
        self._spawn(chat, partial(self._services.api.say, chat, text))

    def _spawn(self, chat: int, work: Work) -> None:
        """Do the work in the background, and report any error in the chat."""

        async def reported() -> None:
            async with self._services.relay.reporting_errors(chat):
                await work()

        self._tasks.create_task(reported())
