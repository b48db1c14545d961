"""What outlives the process: each chat's run, and the questions that have been sent."""

import secrets
from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from pathlib import Path

from agentkit import UsageError
from agentkit.extending import read_json, write_json

_FORMAT = 1
_CLOSED_KEPT = 100


@dataclass
class Posting:
    """One question of one run, as sent to one chat."""

    chat: int
    run: str
    question: str
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    """The id that its buttons carry. They hold 64 bytes, and a question's id may be longer."""
    messages: list[int] = field(default_factory=list)
    """The ids of its messages, once all have been sent. The last has the buttons."""
    picked: list[int] = field(default_factory=list)
    """The numbers of the options that are ticked, where several may be picked."""
    is_answered: bool = False
    """Whether it is closed. It is then kept only to tell a late press what became of it."""

    @property
    def is_showing(self) -> bool:
        """Whether it has been sent in full, and has not been closed."""
        return bool(self.messages) and not self.is_answered

    def toggle(self, number: int) -> None:
        """Tick an option, or untick it."""
        self.picked = sorted(set(self.picked) ^ {number})


class Store:
    """The bot's state file: `runs` by chat, and `postings` by key. Call `save` after a change."""

    def __init__(self, path: Path, users: Collection[int]) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, exist_ok=True)
        stored = read_json(path, _FORMAT) if path.exists() else {"chats": {}, "postings": []}
        try:
            self.runs: dict[int, str] = {int(chat): run for chat, run in stored["chats"].items()}
            postings = [Posting(**fields) for fields in stored["postings"]]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(f"{path} is damaged. Remove it, and each chat starts anew.") from None
        # A question that was half sent or half answered is left out, and so is sent again if it
        # is still open.
        self.postings: dict[str, Posting] = {}
        for posting in postings:
            if posting.is_showing and posting.chat in users:
                self.postings[posting.key] = posting

    def save(self) -> None:
        postings = [asdict(posting) for posting in self.postings.values()]
        write_json(self._path, {"chats": self.runs, "postings": postings}, _FORMAT)

    def close(self, posting: Posting) -> None:
        """Mark the posting as closed, forget the oldest closed ones, and save."""
        posting.is_answered = True
        closed = [key for key, kept in self.postings.items() if kept.is_answered]
        for key in closed[:-_CLOSED_KEPT]:
            del self.postings[key]
        self.save()

    def open_posting_of(self, run: str, question: str) -> Posting | None:
        """The posting of that question of that run, unless it is closed."""
        for posting in self.postings.values():
            if posting.run == run and posting.question == question and not posting.is_answered:
                return posting
        return None

    def posting_at(self, chat: int, message: int) -> Posting | None:
        """The posting, open or closed, that the message is part of."""
        for posting in self.postings.values():
            if posting.chat == chat and message in posting.messages:
                return posting
        return None
