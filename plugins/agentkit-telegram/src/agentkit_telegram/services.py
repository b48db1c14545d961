"""What the parts of one bot share."""

from dataclasses import dataclass
from pathlib import Path

from agentkit_telegram.board import Board
from agentkit_telegram.line import Line
from agentkit_telegram.options import Options
from agentkit_telegram.relay import Relay
from agentkit_telegram.store import Store


@dataclass(frozen=True)
class Services:
    options: Options
    project: Path
    line: Line
    store: Store
    board: Board
    relay: Relay
