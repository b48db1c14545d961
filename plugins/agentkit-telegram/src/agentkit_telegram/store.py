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
    """What its buttons carry. They have 64 bytes, and a question's id may be of any length."""
    messages: list[int] = field(default_factory=list)
    picked: list[int] = field(default_factory=list)
    is_answered: bool = False
    """It is closed, and is kept only so that a late press can be told what became of it."""


class Store:
    def __init__(self, path: Path, users: Collection[int]) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, exist_ok=True)
        stored = read_json(path, _FORMAT) if path.exists() else {"chats": {}, "postings": []}
        try:
            self.runs: dict[int, str] = {int(chat): run for chat, run in stored["chats"].items()}
            postings = [Posting(**fields) for fields in stored["postings"]]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise UsageError(f"{path} is damaged. Remove it, and each chat starts anew.") from None
        # A question that was half sent or half answered is sent again, if it is still open.
        self.postings = {
            p.key: p for p in postings if p.messages and not p.is_answered and p.chat in users
        }

    def save(self) -> None:
        postings = [asdict(posting) for posting in self.postings.values()]
        write_json(self._path, {"chats": self.runs, "postings": postings}, _FORMAT)

    def close(self, posting: Posting) -> None:
        posting.is_answered = True
        closed = [key for key, kept in self.postings.items() if kept.is_answered]
        for key in closed[:-_CLOSED_KEPT]:
            del self.postings[key]
        self.save()

    def open_posting_of(self, run: str, question: str) -> Posting | None:
        for posting in self.postings.values():
            if (posting.run, posting.question) == (run, question) and not posting.is_answered:
                return posting
        return None

    def posting_at(self, chat: int, message: int) -> Posting | None:
        found = (p for p in self.postings.values() if p.chat == chat and message in p.messages)
        return next(found, None)
