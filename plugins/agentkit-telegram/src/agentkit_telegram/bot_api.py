"""Calling the Bot API: polling and sending, within its rate limits."""

import asyncio
import logging
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TypeVar

from telegram import Bot, InlineKeyboardMarkup, LinkPreviewOptions, Update
from telegram.constants import CallbackQueryLimit, ChatAction, FloodLimit, ParseMode
from telegram.error import (
    BadRequest,
    Conflict,
    InvalidToken,
    NetworkError,
    RetryAfter,
    TelegramError,
)

from agentkit import AgentkitError, UsageError
from agentkit.extending import inert
from agentkit_telegram.options import TOKEN_VARIABLE, Options
from agentkit_telegram.text import Block, render

T = TypeVar("T")

_BACKOFF_SECONDS = (0.5, 1, 2, 4, 8, 16, 30)
_POLL_SECONDS = 30


class BotApi:
    def __init__(self, bot: Bot, options: Options) -> None:
        self._bot, self._options = bot, options
        self._turns: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._chat_free_at: defaultdict[int, float] = defaultdict(float)
        self._next_slot = 0.0
        self._flooded_until = 0.0

    def mask(self, text: str) -> str:
        """The text without the bot's token."""
        return self._options.mask(text)

    def log(self, text: str) -> None:
        print(inert(self.mask(text)), file=sys.stderr, flush=True)

    async def sign_in(self) -> tuple[int, str]:
        """The bot's id and its name."""
        try:
            await self._retrying(self._bot.initialize)
        except TelegramError as error:
            raise self._fatal(error) from None  # The library's own message quotes the token.
        return self._bot.id, self._bot.username

    async def updates(self) -> AsyncIterator[Update]:
        """Each update once, through any outage."""
        offset = None
        while True:
            poll = partial(
                self._bot.get_updates,
                offset,
                timeout=_POLL_SECONDS,
                allowed_updates=[Update.MESSAGE, Update.CALLBACK_QUERY],
            )
            try:
                updates = await self._retrying(poll)
            except (InvalidToken, Conflict) as error:
                raise self._fatal(error) from None
            except TelegramError as error:
                self.log(f"Cannot get updates: {error}. Still trying.")
                await asyncio.sleep(_BACKOFF_SECONDS[-1])
                continue
            # After a quiet week the ids start afresh, so a confirmed offset is not kept.
            offset = updates[-1].update_id + 1 if updates else None
            for update in updates:
                yield update

    async def say(self, chat: int, text: str) -> None:
        await self.send(chat, Block(text))

    async def send(
        self, chat: int, *blocks: Block, buttons: InlineKeyboardMarkup | None = None
    ) -> list[int]:
        """The messages' ids, or none if one failed. Buttons go last, after all that they cover."""
        parts = render(replace(block, text=self._options.mask(block.text)) for block in blocks)
        sent = []
        async with self._turns[chat]:
            for number, part in enumerate(parts, 1):
                request = partial(
                    self._bot.send_message,
                    chat,
                    part,
                    parse_mode=ParseMode.HTML,
                    # For a preview, Telegram would fetch whatever address the model wrote.
                    link_preview_options=LinkPreviewOptions(is_disabled=True),
                    reply_markup=buttons if number == len(parts) else None,
                )
                try:
                    sent.append((await self._paced(chat, request)).message_id)
                except TelegramError as error:
                    self.log(f"A message to {chat} was not delivered: {error}")
                    return []
        return sent

    async def set_buttons(
        self, chat: int, message: int, buttons: InlineKeyboardMarkup | None
    ) -> None:
        edit = partial(self._bot.edit_message_reply_markup, chat, message, reply_markup=buttons)
        with suppress(TelegramError):  # The person may have deleted the message.
            async with self._turns[chat]:
                await self._paced(chat, edit)

    async def acknowledge(self, press: str, text: str | None = None) -> None:
        """Stop a button's spinner, and show the text for a moment."""
        if text:
            text = self.mask(text)[: CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH]
        with suppress(TelegramError):  # A press from before a restart is too old for it.
            await self._retrying(partial(self._bot.answer_callback_query, press, text))

    async def show_typing(self, chat: int) -> None:
        if time.monotonic() >= self._flooded_until:
            with suppress(TelegramError):
                await self._bot.send_chat_action(chat, ChatAction.TYPING)

    async def _paced(self, chat: int, request: Callable[[], Awaitable[T]]) -> T:
        await _sleep_until(self._chat_free_at[chat])
        slot = max(self._next_slot, self._flooded_until, time.monotonic())
        self._next_slot = slot + 1 / FloodLimit.MESSAGES_PER_SECOND
        await _sleep_until(slot)
        try:
            return await self._retrying(request)
        finally:
            self._chat_free_at[chat] = time.monotonic() + self._options.pace_seconds

    async def _retrying(self, request: Callable[[], Awaitable[T]]) -> T:
        delays = iter(_BACKOFF_SECONDS)
        while True:
            try:
                return await request()
            except RetryAfter as error:
                asked = error.retry_after
                wait = asked.total_seconds() if isinstance(asked, timedelta) else asked
                # Telegram does not say which limit was met, so every chat waits.
                self._flooded_until = max(self._flooded_until, time.monotonic() + wait)
                self.log(f"Telegram asks for a pause of {wait:g} s.")
                await _sleep_until(self._flooded_until)
            except NetworkError as error:
                # To the library, a request that can never succeed is a network error too.
                if isinstance(error, BadRequest) or (delay := next(delays, None)) is None:
                    raise
                self.log(f"Telegram failed: {error}. Trying again in {delay:g} s.")
                await asyncio.sleep(delay)

    def _fatal(self, error: TelegramError) -> AgentkitError:
        if isinstance(error, InvalidToken):
            return UsageError(f"The server rejected the token. Check {TOKEN_VARIABLE}.")
        reason = self._options.mask(str(error))
        if isinstance(error, Conflict):
            return AgentkitError(f"Another program or a webhook has this bot. Stop it. ({reason})")
        return AgentkitError(f"Cannot reach the Bot API: {reason}. Check the network.")


@asynccontextmanager
async def open_bot_api(options: Options) -> AsyncIterator[BotApi]:
    with _silenced("telegram"), _silenced("httpx"), _silenced("httpcore"):
        bot = Bot(options.token, f"{options.api_url}/bot", f"{options.api_url}/file/bot")
        try:
            yield BotApi(bot, options)
        finally:
            await bot.shutdown()


@contextmanager
def _silenced(library: str) -> Iterator[None]:
    """These libraries log addresses, and every address of the Bot API holds the token."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


async def _sleep_until(moment: float) -> None:
    await asyncio.sleep(max(0, moment - time.monotonic()))
