"""A run's question and its answer, as files that any process can use.

question.json    the question, and the call that waits on it. It is there until it is closed
answer.json      the first answer. With it the question is answered, and takes no other
answer.txt       an answer from a program that only writes files. It becomes answer.json

Every change is made under one lock, which is why the first answer wins. Each is synced, so that a
power cut cannot bring back an answer that has been used.
"""

from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from agentkit.arguments import schema_like
from agentkit.asking import Answer, Question, has_expired, normalise
from agentkit.errors import UsageError
from agentkit.events import question_from, to_dict
from agentkit.project.files.storage import read_json, sync, write_json
from agentkit.runs import answers
from agentkit.runs.answer_file import AnswerFile, modified
from agentkit.runs.changes import note_change
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.runs.locks import changing_question

FORMAT = 2
"""The version of question.json and answer.json. Format 1 had no answer.json, and no expiry."""


@dataclass(frozen=True)
class PostedQuestion:
    """A question that has yet to be closed."""

    question: Question
    call: dict[str, Any] | None
    """The call that waits on it. None where nothing can wait, as for a server's own question."""
    file_fingerprint: str | None = ""
    """Of the file that the call would change, and empty if there is none. None in format 1."""
    answer_txt_needs_id: bool = False
    """Whether an answer.txt without the question's id is ignored."""
    changes: dict[str, Any] = field(default_factory=dict)
    """For a question that is asked again: the changed arguments that came with the first yes."""
    answer: Answer | None = None

    @property
    def is_format_1(self) -> bool:
        return self.file_fingerprint is None

    @property
    def is_expired(self) -> bool:
        """An answer that came in time stands, however late the run is resumed."""
        return self.answer is None and has_expired(self.question)


class Collected(NamedTuple):
    """What a run's holder found in its mailbox."""

    answer: Answer | None
    ignored_answer_txt: bool


class Mailbox:
    """The question files of one run. `scrub` masks secrets in what an answer says."""

    def __init__(self, folder: Path, scrub: answers.Scrub = str) -> None:
        self._folder = folder
        self._scrub = scrub
        self._question_file = folder / "question.json"
        self._answer_file = folder / "answer.json"
        self._text_file = AnswerFile(folder)

    def post(self, posted: PostedQuestion) -> None:
        """Open a question."""
        fields = to_dict(posted.question, with_type=False)
        fields["call"] = posted.call
        fields["file"] = posted.file_fingerprint
        fields["changes"] = posted.changes
        fields["needs_id"] = posted.answer_txt_needs_id
        with changing_question(self._folder):
            self._remove_answers()  # They were meant for some other question.
            write_json(self._question_file, fields, FORMAT)
        note_change(self._folder)

    def read(self) -> PostedQuestion | None:
        """The question, with its answer if it has one."""
        posted = self._read_question()
        if posted is None:
            return None
        answer = self._read_answer(posted.question)
        answer = answer or self._text_answer(posted)
        return replace(posted, answer=answer)

    def may_have_answer(self) -> bool:
        """A quick look, for a process that waits."""
        return self._answer_file.exists() or self._text_file.exists()

    def answer(self, answer: Answer, to: str | None) -> Answer:
        """Record the answer, and return it as recorded. `to` is the id of the question it is for.

        Raises `StaleQuestionError` unless that question is open, and `UsageError` for a misfit.
        """
        with changing_question(self._folder):
            posted = self._read_and_record()
            if posted is None or to not in (None, posted.question.id):
                raise self.not_open(to)
            if posted.answer:
                raise answers.already_answered(posted.question, posted.answer)
            answer = answers.accepted(posted.question, answer, self._scrub)
            if has_expired(posted.question, answer.answered):
                raise self.not_open(to)
            self._write_answer(posted.question, answer)
            if posted.is_format_1 and not answer.arguments:
                # A process of that release may still be waiting, and reads only this file.
                text = normalise(posted.question, answer).text
                self._text_file.write(posted.question, text)
        return answer

    def collect(self) -> Collected:
        """For the run's holder: get the answer, and remove an answer.txt that does not count."""
        with changing_question(self._folder):
            posted = self._read_and_record()
            is_ignored = self._text_file.is_written() and not self._text_agrees(posted)
            if is_ignored:
                self._text_file.remove()
        return Collected(posted.answer if posted else None, is_ignored)

    def withdraw_unless_answered(self) -> Answer | None:
        """Close a question that has no answer. If it has one after all, return that instead."""
        with changing_question(self._folder):
            posted = self._read_and_record()
            if posted and posted.answer:
                return posted.answer
            self._question_file.unlink(missing_ok=True)
            sync(self._folder)
        return None

    def close(self) -> None:
        """Remove the question and its answer. Only the run's holder may."""
        with changing_question(self._folder):
            self._question_file.unlink(missing_ok=True)
            self._remove_answers()
            sync(self._folder)

    def reopen(self) -> bool:
        """Remove an answer that could not be used, and say so. Only the run's holder may.

        Once the question has expired nobody could answer again, so then the answer stays.
        """
        with changing_question(self._folder):
            posted = self._read_question()
            if posted is None or has_expired(posted.question):
                return False
            self._remove_answers()
            sync(self._folder)
        return True

    def record_text_answer(self) -> None:
        """Make answer.txt the question's answer, if it came first."""
        with changing_question(self._folder):
            self._read_and_record()

    def not_open(self, to: str | None) -> UsageError:
        """The error for an answer to a question that is not open, which says what became of it."""
        return answers.not_open(self._folder.name, to, read_lines(self._folder / TRANSCRIPT))

    def _text_answer(self, posted: PostedQuestion) -> Answer | None:
        return self._text_file.answer_to(posted.question, needs_id=posted.answer_txt_needs_id)

    def _text_agrees(self, posted: PostedQuestion | None) -> bool:
        """Whether answer.txt only repeats the recorded answer."""
        if posted is None:
            return False
        text = self._text_answer(posted)
        if text is None:
            return False
        return answers.is_same(posted.question, text, posted.answer, self._scrub)

    def _read_and_record(self) -> PostedQuestion | None:
        """Like `read`, but an answer.txt that came first is recorded, so that it cannot change."""
        posted = self._read_question()
        if posted is None:
            return None
        answer = self._read_answer(posted.question)
        if answer is None and (answer := self._text_answer(posted)):
            answer = answers.scrubbed(posted.question, answer, self._scrub)
            self._write_answer(posted.question, answer)
            self._text_file.remove()
        return replace(posted, answer=answer)

    def _read_question(self) -> PostedQuestion | None:
        try:
            stored = read_json(self._question_file, FORMAT)
            if "asked" not in stored:
                stored = _from_format_1(stored, modified(self._question_file))
            question = question_from(stored)
            assert question
            return PostedQuestion(
                question, stored["call"], stored["file"], stored["needs_id"], stored["changes"]
            )
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError):
            raise UsageError(
                f"{self._question_file} is damaged. Remove it to drop the call."
            ) from None

    def _read_answer(self, question: Question) -> Answer | None:
        try:
            stored = read_json(self._answer_file, FORMAT)
            if stored.pop("question") != question.id:
                return None
            stored["picked"] = tuple(stored["picked"])
            stored["answered"] = datetime.fromisoformat(stored["answered"])
            return Answer(**stored)
        except FileNotFoundError:
            return None
        except (KeyError, TypeError, ValueError):
            raise UsageError(f"{self._answer_file} is damaged. Remove it, and answer.") from None

    def _write_answer(self, question: Question, answer: Answer) -> None:
        assert answer.answered
        fields = {**asdict(answer), "answered": answer.answered.isoformat()}
        write_json(self._answer_file, {"question": question.id, **fields}, FORMAT)
        note_change(self._folder)

    def _remove_answers(self) -> None:
        self._answer_file.unlink(missing_ok=True)
        self._text_file.remove()


def _from_format_1(stored: dict[str, Any], asked: datetime) -> dict[str, Any]:
    """Add the fields that format 1 lacks. Its arguments were shown without their defaults."""
    stored = {**stored, "asked": asked.isoformat(), "file": None, "needs_id": False, "changes": {}}
    if call := stored["call"]:
        stored["tool"] = call["tool"].split("__", 2)[-1]
        stored["arguments"] = call["arguments"]
        if stored["kind"] == "approval":
            stored["schema"] = schema_like(call["arguments"])
    return stored
