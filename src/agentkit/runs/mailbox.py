"""question.json and answer.txt: how another program answers a run."""

import re
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from agentkit.asking import Answer, Question
from agentkit.errors import UsageError
from agentkit.events import to_dict
from agentkit.project.files.storage import read_json, write_atomically, write_json
from agentkit.runs.record import FORMAT


@dataclass(frozen=True)
class OpenQuestion:
    question: Question
    call: dict[str, Any] | None
    """The call that waits on it. None where nothing can wait, as for a server's own question."""


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self._question = folder / "question.json"
        self._answer = folder / "answer.txt"

    def post(self, posted: OpenQuestion) -> None:
        self._answer.unlink(missing_ok=True)  # It was meant for some other question.
        shown = to_dict(posted.question, with_type=False)
        write_json(self._question, {**shown, "call": posted.call}, FORMAT)

    def read(self) -> OpenQuestion | None:
        try:
            stored = read_json(self._question, FORMAT)
            shown = {f.name: stored[f.name] for f in fields(Question) if f.init}
            question = Question(**{**shown, "options": tuple(stored["options"])})
            return OpenQuestion(question, stored["call"])
        except FileNotFoundError:
            return None
        except (KeyError, TypeError):
            raise UsageError(f"{self._question} is damaged. Remove it to drop the call.") from None

    def clear(self) -> None:
        self._question.unlink(missing_ok=True)
        self._answer.unlink(missing_ok=True)

    def reply(self, question_id: str, answer: Answer) -> None:
        """The first answer stands: a later yes must not replace a no that is yet to be read."""
        with suppress(FileNotFoundError):
            if self._answer.read_bytes().startswith(question_id.encode()):
                raise UsageError("That question has just been answered by someone else.")
        write_atomically(self._answer, f"{question_id}\n{answer.text}\n")

    @property
    def has_reply(self) -> bool:
        return self._answer.exists()

    def withdraw_reply(self) -> None:
        self._answer.unlink(missing_ok=True)

    def collect(self) -> tuple[str | None, Answer] | None:
        """Take what is in answer.txt, with the id on its first line if it has one."""
        try:
            text = self._answer.read_text(encoding="utf-8-sig", errors="replace").strip()
        except FileNotFoundError:
            return None
        if not text:  # Its writer has made the file, and has yet to fill it.
            return None
        self._answer.unlink(missing_ok=True)
        if addressed := re.fullmatch(r"(q-[0-9a-f]+)\s+(.*)", text, re.DOTALL):
            return addressed[1], Answer(addressed[2])
        return None, Answer(text)
