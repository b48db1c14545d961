"""What the controller needs of a screen and a keyboard."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from agentkit import events
from agentkit.asking import Answer, Question
from agentkit.backends.choice import AnySession
from agentkit.chat.transcript import Transcript
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look


@dataclass(frozen=True)
class Line:
    """A message or a slash command from the person."""

    text: str
    is_typed: bool = True
    """False for piped text, which is always a message, even if it looks like a command."""

    @property
    def is_command(self) -> bool:
        return self.is_typed and self.text.startswith(("/", "!"))

    @property
    def asks_to_leave(self) -> bool:
        return self.is_typed and self.text.rstrip() in ("/exit", "/quit")


class View(ABC):
    """Shows a chat, and reads the person's messages and answers."""

    has_keyboard = False

    def __init__(self, screen: Screen, own_commands: Mapping[str, str]) -> None:
        self.screen = screen
        self.transcript = Transcript(screen.look)
        self.waiting: deque[Line] = deque()
        """Messages that wait their turn."""
        self.session: AnySession | None = None
        self.steer: Callable[[Line], Coroutine[Any, Any, None]] | None = None
        """Takes a line that is typed during the turn under way, if that can be steered."""
        self._own_commands = own_commands
        self.commands = dict(own_commands)
        """Each slash command, with its help."""

    def attach(self, session: AnySession, commands: Mapping[str, str]) -> None:
        """Start showing a session, with its slash commands, language and theme."""
        self.session = session
        self.list_commands(commands)
        self.screen.restyle(Look.of(session.agent.settings))
        self.transcript.look = self.screen.look
        self.transcript.tasks = []

    def list_commands(self, commands: Mapping[str, str]) -> None:
        """Take the session's slash commands. The chat's own come first, and win a clash."""
        self.commands = {**self._own_commands, **commands, **self._own_commands}

    def queue(self, line: Line) -> None:
        """Have a line wait its turn."""
        self.waiting.append(line)

    def show(self, event: events.Event) -> None:
        """Show one of the session's events."""
        self.transcript.show(event)
        self.refresh()

    def draw(self, drawn: RenderableType, kind: str = "") -> None:
        """Add a drawing to the transcript. See `Transcript.add` for `kind`."""
        self.transcript.add(drawn, kind)
        self.refresh()

    def say(self, text: str, role: str = "muted") -> None:
        """Show a notice, in the style of a theme role."""
        self.draw(Text(self.screen.look.words(text), role), "notice")

    @abstractmethod
    def refresh(self) -> None:
        """Bring the screen up to date, now or soon."""

    @abstractmethod
    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """Hold the screen for as long as the work lasts."""

    @abstractmethod
    async def next_line(self) -> Line:
        """Wait for the next message or command. Raises `EOFError` when the person has left."""

    @abstractmethod
    async def ask(self, question: Question) -> Answer:
        """Get the answer to a question that has been drawn. An empty one means "never mind"."""
