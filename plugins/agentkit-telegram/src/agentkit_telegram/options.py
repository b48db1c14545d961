"""The bot's options, and the checks on the flags and variables that they come from."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from agentkit import UsageError

TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the bot is started with."""

    agent: str
    users: tuple[int, ...]
    """The ids of the users to serve. A private chat has the same id as its user."""
    token: str = field(repr=False)
    api_url: str
    project: Path | None = None
    shows_tools: bool = False
    watch_seconds: float = 3
    """Between looks at the project's runs."""
    pace_seconds: float = 1
    """Between messages to one chat: Telegram allows one a second."""
    idle_seconds: float = 300
    """How long a quiet chat keeps its engine, and its hold on the run."""

    @property
    def owner(self) -> int:
        """The user who gets the questions of runs that belong to no chat."""
        return self.users[0]

    def session_env(self) -> dict[str, str]:
        """The environment, with the token among the session's `secrets`, so that it is scrubbed.

        Given as an option, the reference would be saved in the run, which could then be resumed
        only where the token is.
        """
        reference = {"AGENTKIT_SECRETS__TELEGRAM_BOT_TOKEN__ENV": TOKEN_VARIABLE}
        return {**os.environ, TOKEN_VARIABLE: self.token, **reference}

    def mask(self, text: str) -> str:
        """Hide the secret part of the token. What comes before its colon is the bot's public id."""
        _bot_id, _, secret = self.token.partition(":")
        return text.replace(secret, "[secret:telegram_bot_token]")


def read_users(given: Iterable[str]) -> tuple[int, ...]:
    """The user ids in the values of `--allow`, in order and without repeats."""
    words = " ".join(given).replace(",", " ").split()
    if not words:
        raise UsageError(
            "No user is listed, so the bot will not start. "
            "Give your Telegram user id with --allow, or in TELEGRAM_ALLOWED_USERS."
        )
    if not all(re.fullmatch(r"[1-9][0-9]{0,18}", word) for word in words):
        # The bad value is not quoted: it could be the token, pasted in the wrong place.
        raise UsageError("--allow takes user ids, which are positive numbers, and not @names.")
    ids = [int(word) for word in words]
    return tuple(dict.fromkeys(ids))


def read_token() -> str:
    """The bot's token, from the environment. Raises `UsageError` if it is missing or malformed."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        raise UsageError(f"Set {TOKEN_VARIABLE} to the token that @BotFather gave you.")
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]{16,}", token):
        raise UsageError(
            f"{TOKEN_VARIABLE} does not hold a bot's token. Copy it again from @BotFather."
        )
    return token


def read_url(given: str) -> str:
    """The value of `--api-url`, checked and without a trailing slash."""
    if not _is_server_address(given):
        raise UsageError("--api-url takes a server's address, such as http://localhost:8081.")
    return given.rstrip("/")


def _is_server_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:  # Reading `port` raises it too, for one that is not a valid number.
        return False
