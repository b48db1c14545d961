"""What the bot is started with."""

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
    agent: str
    users: tuple[int, ...]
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
        return self.users[0]

    def session_env(self) -> dict[str, str]:
        """The environment, with the token among the session's `secrets`, so that it is scrubbed.

        Given as an option, the reference would be saved in the run, which could then be resumed
        only where the token is.
        """
        reference = {"AGENTKIT_SECRETS__TELEGRAM_BOT_TOKEN__ENV": TOKEN_VARIABLE}
        return {**os.environ, TOKEN_VARIABLE: self.token, **reference}

    def mask(self, text: str) -> str:
        """What comes before the token's colon is the bot's public id."""
        return text.replace(self.token.partition(":")[2], "[secret:telegram_bot_token]")


def read_users(given: Iterable[str]) -> tuple[int, ...]:
    words = " ".join(given).replace(",", " ").split()
    if not words:
        raise UsageError(
            "No user is listed, so the bot will not start. "
            "Give your Telegram user id with --allow, or in TELEGRAM_ALLOWED_USERS."
        )
    if not all(re.fullmatch(r"[1-9][0-9]{0,18}", word) for word in words):
        # Not quoted: it could be the token, pasted in the wrong place.
        raise UsageError("--allow takes user ids, which are positive numbers, and not @names.")
    return tuple(dict.fromkeys(map(int, words)))


def read_token() -> str:
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not token:
        raise UsageError(f"Set {TOKEN_VARIABLE} to the token that @BotFather gave you.")
    if not re.fullmatch(r"[0-9]+:[A-Za-z0-9_-]{16,}", token):
        raise UsageError(
            f"{TOKEN_VARIABLE} does not hold a bot's token. Copy it again from @BotFather."
        )
    return token


def read_url(given: str) -> str:
    try:
        url = urlsplit(given)
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise UsageError("--api-url takes a server's address, such as http://localhost:8081.")
    return given.rstrip("/")
