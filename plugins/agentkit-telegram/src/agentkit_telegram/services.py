"""What the parts of one bot share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit_telegram.bot_api import BotApi
from agentkit_telegram.options import Options
from agentkit_telegram.questions import PostedQuestions
from agentkit_telegram.relay import Relay
from agentkit_telegram.store import Store


@dataclass(frozen=True)
class Services:
    """The objects that the chats, the router and the inbox watcher all use."""

    options: Options
    project: Path
    api: BotApi
    store: Store
    questions: PostedQuestions
    relay: Relay

    def session_options(self) -> dict[str, Any]:
        """The keywords for a session. The bot tells the person itself, so the host need not."""
        return {"project": self.project, "env": self.options.session_env(), "announce": False}
