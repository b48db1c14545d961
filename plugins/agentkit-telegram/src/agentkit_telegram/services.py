"""What the parts of one bot share."""

from dataclasses import dataclass
from pathlib import Path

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
