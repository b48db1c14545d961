"""answer.txt: how a program that only writes files answers a question."""

import re
from datetime import UTC, datetime
from pathlib import Path

from agentkit.asking import Answer, Question, has_expired
from agentkit.errors import UsageError
from agentkit.project.files.storage import write_atomically
from agentkit.project.files.text import decode
from agentkit.runs.answers import MAX_ANSWER_CHARACTERS

NAME = "answer.txt"

# The id of a question, or by mistake that of a run. Either says whom the answer is not for.
_ANY_ID = r"q-[0-9a-f]+|[0-9]{8}-[0-9]{6}-[0-9a-f]+"


class AnswerFile:
    """A question's id on the first line, and the answer below it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME

    def exists(self) -> bool:
        return self._path.is_file()

    def is_written(self) -> bool:
        """Whether it is there, and its writer has got further than the id."""
        if not self.exists():
            return False
        text = self._read()
        return text is None or not _is_unfinished(text)

    def answer_to(self, question: Question, *, needs_id: bool) -> Answer | None:
        """What it says, if that is for this question and came in time."""
        text = self._read() if self.exists() else None
        if text is None or _is_unfinished(text):
            return None
        addressed = re.fullmatch(rf"({re.escape(question.id)}|{_ANY_ID})\s+(.*)", text, re.DOTALL)
        if addressed:
            is_for_this = addressed[1] == question.id
            text = addressed[2]
        else:
            is_for_this = not needs_id
        try:
            written = modified(self._path)
        except FileNotFoundError:  # The run's holder has just taken it.
            return None
        if not is_for_this or has_expired(question, written):
            return None
        return Answer(text, by=NAME, answered=written)

    def write(self, question: Question, text: str) -> None:
        write_atomically(self._path, f"{question.id}\n{text}\n")

    def remove(self) -> None:
        if self.exists():
            self._path.unlink(missing_ok=True)

    def _read(self) -> str | None:
        """None if it cannot be read, is not text, or is too long."""
        try:
            with self._path.open("rb") as file:
                content = file.read(MAX_ANSWER_CHARACTERS + 1)
            if len(content) > MAX_ANSWER_CHARACTERS:
                return None
            return decode(content, NAME).strip()
        except (OSError, UsageError):
            return None


def modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def _is_unfinished(text: str) -> bool:
    return re.fullmatch(f"({_ANY_ID})?", text) is not None
