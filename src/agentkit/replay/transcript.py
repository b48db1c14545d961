"""Reading a transcript into turns and calls."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentkit.asking import Answer
from agentkit.errors import UsageError
from agentkit.replay.recording import RecordedCall, RecordedTurn, Recording
from agentkit.runs.journal import TRANSCRIPT, whole_call
from agentkit.runs.lines import damaged_lines, read_lines
from agentkit.runs.record import Record
from agentkit.spec.tools import Output
from agentkit.testing.verdicts import Entry, is_parking


def read_transcript(folder: Path, record: Record) -> Recording:
    """All that the transcript alone tells of a run."""
    path = folder / TRANSCRIPT
    reader = _Reader(Recording(folder, record))
    try:
        for position, entry in enumerate(_with_question_ids(list(read_lines(path)))):
            reader.read(position, entry)
    except (KeyError, TypeError, AttributeError):
        raise UsageError(f"{path} is damaged. Restore it, or choose another run.") from None
    if numbers := damaged_lines(path):
        lines = ", ".join(map(str, numbers[:10]))
        reader.recording.gaps.append(f"Whatever was on the transcript's damaged lines: {lines}.")
    return reader.recording


def _with_question_ids(entries: list[Entry]) -> Iterator[Entry]:
    """An older run does not say which call a question was about. It is the next to be judged."""
    is_old = not any("decided_by" in entry or "question" in entry for entry in entries)
    question = None
    for entry in entries:
        if is_old and entry["type"] in ("question", "answer"):
            question = entry["id"]
        if entry["type"] == "call" and question:
            yield {**entry, "question": question}
            question = None
        else:
            yield entry


class _Reader:
    """Takes a transcript's entries in order."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._turn: RecordedTurn | None = None
        self._number = 1
        self._mode: str | None = None
        """The mode that the person has switched to within this turn."""
        self._answers: dict[str, Entry] = {}
        """By the id of the question."""
        self._asked_about: dict[str, RecordedCall] = {}
        self._changed: set[str] = set()
        """The names of the arguments that were changed since the last question was settled."""

    def read(self, position: int, entry: Entry) -> None:
        match entry["type"]:
            case "prompt" if entry.get("steers"):
                self._turn_of(entry).steering[position] = entry["text"]
            case "prompt":
                self._prompt(entry)
            case "reply" if "subagent" not in entry:
                self._turn_of(entry).answer = entry["text"]
            case "call":
                self._call(position, whole_call(self.recording.folder, entry))
            case "result":
                self._result(entry)
            case "answer":
                self._answer(entry)
            case "notice" if "mode" in entry:
                self._mode = entry["mode"]
            case "end":
                self._end(entry)

    def _turn_of(self, entry: Entry) -> RecordedTurn:
        """The turn under way, which this entry begins if there is none."""
        record = self.recording.record
        turns = self.recording.turns
        is_before_fork = bool(record.forked_from) and entry["time"] < record.created
        begins_fork = bool(turns) and turns[-1].is_before_fork and not is_before_fork
        if self._turn is None or begins_fork:
            self._turn = RecordedTurn(
                self._number, entry["time"], is_before_fork=is_before_fork, begins_fork=begins_fork
            )
            turns.append(self._turn)
        return self._turn

    def _prompt(self, entry: Entry) -> None:
        if self._turn and self._turn.prompt:  # Its process was killed, so it has no end.
            self._number += 1
        self._turn = None
        self._turn_of(entry).prompt = entry

    def _call(self, position: int, entry: Entry) -> None:
        turn = self._turn_of(entry)
        if self._mode:
            entry = {"mode": self._mode, **entry}
        call = self.recording.calls.get(entry["id"])
        if call is None:
            tool = entry.get("full_name", entry["tool"])
            subagent = entry.get("subagent")
            call = RecordedCall(entry["id"], tool, entry["arguments"], subagent, turn, position)
            self.recording.calls[call.id] = call
            turn.calls.append(call)
        if not call.is_direct:
            turn.answer = None
        is_settled = bool(call.entries) and call.verdict != "parked"
        call.entries.append(entry)
        if not is_settled:
            call.settled_in = None if is_parking(entry) else turn
            self._link_question(call, entry)

    def _link_question(self, call: RecordedCall, entry: Entry) -> None:
        question = entry.get("question")
        if question is None:
            return
        self._asked_about[question] = call
        call.answer = None
        if answer := self._answers.get(question):
            # A change carries over to the next question about a call, whose answer then lacks it.
            ran_with = entry["arguments"]
            changes = {name: ran_with[name] for name in ran_with if name in self._changed}
            call.answer = replace(_as_answer(answer), arguments=changes or None)
            self._changed = set()

    def _answer(self, entry: Entry) -> None:
        turn = self._turn_of(entry)
        self._answers[entry["id"]] = entry
        self._changed.update(entry.get("arguments") or ())
        if parked := self._asked_about.get(entry["id"]):
            parked.answer = _as_answer(entry)
            parked.settled_in = turn

    def _result(self, entry: Entry) -> None:
        if call := self.recording.calls.get(entry["id"]):
            call.result = Output(entry["text"], is_error=entry["status"] != "ok")
            call.is_untrusted = bool(entry.get("untrusted"))
            if call.is_approved_plan:
                self._mode = None

    def _end(self, entry: Entry) -> None:
        turn = self._turn_of(entry)
        turn.status = entry["status"]
        turn.error = entry.get("error", "")
        if turn.status in ("done", "refused"):
            turn.answer = entry.get("text", turn.answer)
        else:
            turn.answer = None
        self._turn = None
        self._mode = None
        self._number += 1


def _as_answer(entry: Entry) -> Answer:
    """The answer by its meaning, since the number or the label of an option may have changed."""
    text = entry.get("meaning", entry["text"])
    return Answer(text, words=entry.get("words", ""), arguments=entry.get("arguments"))
