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

from telegram import Bot, InlineKeyboardMarkup, LinkPreviewOptions, Message, Update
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
    """The Bot API calls that the bot makes, with rate limits, retries and the token masked."""

    def __init__(self, bot: Bot, options: Options) -> None:
        self._bot = bot
        self._options = options
        self._chat_locks: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        # When the next message may go, by `time.monotonic`: to each chat, and to any.
        self._chat_free_at: defaultdict[int, float] = defaultdict(float)
        self._bot_free_at = 0.0
        self._flooded_until = 0.0
        """The end of the pause that Telegram asked for with HTTP 429."""

    def mask(self, text: str) -> str:
        """The text without the bot's token."""
        return self._options.mask(text)

    def log(self, text: str) -> None:
        """Print a line for whoever runs the bot, without the token or control characters."""
        print(inert(self.mask(text)), file=sys.stderr, flush=True)

    async def sign_in(self) -> tuple[int, str]:
        """Check the token with the server, and return the bot's id and username."""
        try:
            await self._retrying(self._bot.initialize)
        except TelegramError as error:
            raise self._fatal(error) from None  # The library's own message quotes the token.
        return self._bot.id, self._bot.username

    async def updates(self) -> AsyncIterator[Update]:
        """Poll for updates, and yield each once. An outage is waited out."""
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
        """Send plain text."""
        await self.send(chat, Block(text))

    async def send(
        self, chat: int, *blocks: Block, buttons: InlineKeyboardMarkup | None = None
    ) -> list[int]:
        """Send the blocks in as many messages as they need. Returns their ids, or [] if one fails.

        The buttons go on the last, so that they appear only after all that they apply to.
        """
        masked = [replace(block, text=self.mask(block.text)) for block in blocks]
        parts = render(masked)
        message_ids = []
        async with self._chat_locks[chat]:
            for number, part in enumerate(parts, 1):
                is_last = number == len(parts)
                try:
                    message = await self._send_html(chat, part, buttons if is_last else None)
                except TelegramError as error:
                    self.log(f"A message to {chat} was not delivered: {error}")
                    return []
                message_ids.append(message.message_id)
        return message_ids

    async def set_buttons(
        self, chat: int, message: int, buttons: InlineKeyboardMarkup | None
    ) -> None:
        """Replace a message's buttons. None removes them."""
        edit = partial(self._bot.edit_message_reply_markup, chat, message, reply_markup=buttons)
        with suppress(TelegramError):  # The person may have deleted the message.
            async with self._chat_locks[chat]:
                await self._paced(chat, edit)

    async def acknowledge(self, press: str, text: str | None = None) -> None:
        """Stop a button's spinner, and show the text for a moment."""
        if text:
            text = self.mask(text)[: CallbackQueryLimit.ANSWER_CALLBACK_QUERY_TEXT_LENGTH]
        with suppress(TelegramError):  # A press from before a restart is too old to acknowledge.
            await self._retrying(partial(self._bot.answer_callback_query, press, text))

    async def show_typing(self, chat: int) -> None:
        """Show the typing indicator, unless Telegram has asked for a pause."""
        if time.monotonic() >= self._flooded_until:
            with suppress(TelegramError):
                await self._bot.send_chat_action(chat, ChatAction.TYPING)

    async def _send_html(
        self, chat: int, html: str, buttons: InlineKeyboardMarkup | None
    ) -> Message:
        request = partial(
            self._bot.send_message,
            chat,
            html,
            parse_mode=ParseMode.HTML,
            # For a preview, Telegram would fetch whatever address the model wrote.
            link_preview_options=LinkPreviewOptions(is_disabled=True),
            reply_markup=buttons,
        )
        return await self._paced(chat, request)

    async def _paced(self, chat: int, request: Callable[[], Awaitable[T]]) -> T:
        """Make the request once the chat's rate limit and the whole bot's both allow it."""
        await _sleep_until(self._chat_free_at[chat])
        send_at = max(self._bot_free_at, self._flooded_until, time.monotonic())
        self._bot_free_at = send_at + 1 / FloodLimit.MESSAGES_PER_SECOND
        await _sleep_until(send_at)
        try:
            return await self._retrying(request)
        finally:
            self._chat_free_at[chat] = time.monotonic() + self._options.pace_seconds

    async def _retrying(self, request: Callable[[], Awaitable[T]]) -> T:
        """Make the request, waiting out any HTTP 429 and retrying network faults with backoff."""
        delays = list(_BACKOFF_SECONDS)
        while True:
            try:
                return await request()
            except RetryAfter as error:
                await self._pause(error.retry_after)
            except BadRequest:
                raise  # The library counts it as a network error, but it can never succeed.
            except NetworkError as error:
                if not delays:
                    raise
                delay = delays.pop(0)
                self.log(f"Telegram failed: {error}. Trying again in {delay:g} s.")
                await asyncio.sleep(delay)

    async def _pause(self, wait: float | timedelta) -> None:
        """Wait as long as Telegram asks. It does not say which limit was met, so all chats wait."""
        seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
        self._flooded_until = max(self._flooded_until, time.monotonic() + seconds)
        self.log(f"Telegram asks for a pause of {seconds:g} s.")
        await _sleep_until(self._flooded_until)

    def _fatal(self, error: TelegramError) -> AgentkitError:
        """The error to exit with. It never quotes the token."""
        if isinstance(error, InvalidToken):
            return UsageError(f"The server rejected the token. Check {TOKEN_VARIABLE}.")
        reason = self.mask(str(error))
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
    """Turn a library's logging off. It logs URLs, and every URL of the Bot API holds the token."""
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        logger.setLevel(level)


async def _sleep_until(moment: float) -> None:
    await asyncio.sleep(max(0, moment - time.monotonic()))
