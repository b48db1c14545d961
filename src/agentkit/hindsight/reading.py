"""Reading a run's transcript, of any age, into its calls."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from agentkit.errors import UsageError
from agentkit.gates.policy import RESULT_TOOL
from agentkit.hindsight.other_files import OtherFiles
from agentkit.hindsight.past import Outcome, PastCall, PastRun, Words
from agentkit.runs.answers import as_entry
from agentkit.runs.journal import POSTPONED, TRANSCRIPT, whole_call
from agentkit.runs.lines import damaged_lines, read_lines
from agentkit.runs.reading import Run
from agentkit.runs.record import Record
from agentkit.spec.settings import Mode
from agentkit.spec.tools import Effect

_CUT = re.compile(r"… \(\d+ more characters\)['\"]")
# How the reason for a person's no starts.
_REFUSED = "The person said"


class _CallEntry(BaseModel):
    """A `call` line. An older run's has only the fields that have no default."""

    id: str
    time: str
    tool: str
    arguments: dict[str, Any]
    label: str
    verdict: str
    reason: str = ""
    subagent: str | None = None
    question: str | None = None
    full_name: str | None = None
    received: dict[str, Any] | None = None
    effect: Effect | None = None
    mode: Mode | None = None
    after_untrusted: str | None = None


class _TextEntry(BaseModel):
    """A `prompt`, `question`, `answer` or `result` line."""

    id: str = ""
    text: str = ""
    source: str | None = None
    steers: bool = False
    kind: str | None = None
    meaning: str | None = None
    arguments: dict[str, Any] | None = None
    untrusted: bool = False
    addresses: list[str] | None = None

    @property
    def decision(self) -> str:
        return (self.meaning or self.text).partition(":")[0]


@dataclass
class _Lines:
    """The lines about one call. One that parked has a `call` line each time it was decided on."""

    entries: list[_CallEntry] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    result: _TextEntry | None = None
    is_after_plan: bool = False
    """Whether a plan had been approved earlier in its turn."""


def read_past_run(run: Run) -> PastRun:
    """Raises `UsageError` if the run's record is damaged. Damaged lines are only counted."""
    folder = run.folder
    past = PastRun(run, Record.load(folder))
    past.damaged_lines = len(damaged_lines(folder / TRANSCRIPT))
    reader = _Reader(folder)
    for line in read_lines(folder / TRANSCRIPT):
        try:
            reader.take(line)
        except ValidationError:
            past.damaged_lines += 1
    if past.run.question and past.run.answer:  # It has been given, and not yet used.
        reader.take({"type": "answer", **as_entry(past.run.question, past.run.answer)})

    files = OtherFiles(past.run)
    for step in reader.steps:
        if isinstance(step, Words):
            past.steps.append(step)
        elif _has_a_verdict(step.entries[0]):
            past.steps.append(_as_call(step, reader.answers_about(step), past.record, files))
    return past


class _Reader:
    """Sorts a transcript's lines by the call that they are about."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.steps: list[_Lines | Words] = []
        self._by_id: dict[str, _Lines] = {}
        self._by_question: dict[str, _Lines] = {}
        self._answers: defaultdict[str, list[_TextEntry]] = defaultdict(list)
        self._unclaimed: list[str] = []
        """The approvals that no `call` line has followed yet."""
        self._last_type: object = None
        self._plan: str | None = None
        self._is_after_plan = False

    def take(self, line: dict[str, Any]) -> None:
        match line.get("type"):
            case "call":
                with suppress(UsageError, OSError, TypeError):  # Its arguments then count as cut.
                    line = whole_call(self._folder, line)
                self._take_call(_CallEntry.model_validate(line))
            case "prompt" | "question" | "answer" | "result" as kind:
                self._take_text(kind, _TextEntry.model_validate(line))
            case "notice":
                return
        self._last_type = line.get("type")

    def answers_about(self, lines: _Lines) -> list[_TextEntry]:
        answers = []
        for question in dict.fromkeys(lines.questions):
            answers += self._answers[question]
        return answers

    def _take_text(self, kind: str, entry: _TextEntry) -> None:
        match kind:
            case "prompt":
                self.steps.append(Words(entry.text, entry.source))
                if not entry.steers:
                    self._is_after_plan = False
                    self._unclaimed = []
            case "question" if entry.kind == "plan":
                self._plan = entry.id
            case "question" if entry.kind in ("approval", None):
                self._unclaimed.append(entry.id)
            case "answer":
                self.steps.append(Words(entry.text))
                self._answers[entry.id].append(entry)
                if entry.id == self._plan and entry.decision == "yes":
                    self._is_after_plan = True
            case "result" if entry.id in self._by_id:
                self._by_id[entry.id].result = entry

    def _take_call(self, entry: _CallEntry) -> None:
        # A subagent whose call parked may make it again, under a new id.
        lines = self._by_id.get(entry.id) or self._by_question.get(entry.question or "")
        if lines is None:
            lines = _Lines(is_after_plan=self._is_after_plan)
            self.steps.append(lines)
        lines.entries.append(entry)
        self._by_id[entry.id] = lines
        if entry.question:
            self._by_question[entry.question] = lines
            lines.questions += [*self._unclaimed, entry.question]
            self._unclaimed = []
        elif entry.full_name is None and self._follows_its_question(entry):
            lines.questions += self._unclaimed[-1:]
            self._unclaimed = []

    def _follows_its_question(self, entry: _CallEntry) -> bool:
        """An older run's line does not name its question, but comes right after it."""
        if self._last_type == "answer" or entry.verdict == "park":
            return True
        return self._last_type == "question" and "person" in entry.reason


def _has_a_verdict(entry: _CallEntry) -> bool:
    """Whether the gates had a say that rules could change."""
    is_put_off = entry.reason.startswith(POSTPONED)
    return not (entry.verdict == "invalid" or is_put_off or entry.tool == RESULT_TOOL)


def _as_call(
    lines: _Lines, answers: list[_TextEntry], record: Record, files: OtherFiles
) -> PastCall:
    first = lines.entries[0]
    call = PastCall(
        id=first.id,
        time=first.time,
        tool=first.full_name or first.tool,
        label=first.label,
        subagent=first.subagent,
        arguments=first.arguments,
        received=(first.received or first.arguments) if first.full_name else None,
        outcome=_outcome(lines, answers),
        answer=answers[-1].decision if answers else None,
        mode=_mode(lines, record, files),
        effect=first.effect,
        after_untrusted=first.after_untrusted,
        is_copy=bool(record.forked_from) and lines.entries[-1].time < record.created,
    )
    if lines.result and any(entry.verdict == "allow" for entry in lines.entries):
        call.result = lines.result.text
        call.result_addresses = lines.result.addresses
        call.is_result_untrusted = lines.result.untrusted

    altered = {name for name, value in call.arguments.items() if _CUT.search(repr(value))}
    if first.verdict != "park":  # Otherwise the line is from before any answer.
        for answer in answers:
            altered.update(answer.arguments or ())
    if altered:
        _restore(call, altered, files)
    call.arguments = files.with_present_path(call.tool, call.arguments)
    return call


def _restore(call: PastCall, altered: set[str], files: OtherFiles) -> None:
    """Put back the arguments that were cut, or changed by a person, as the model gave them."""
    original = files.arguments_of(call.id)
    if original is None:
        call.lost = frozenset(altered)
        return
    call.arguments = original
    call.received = None


def _outcome(lines: _Lines, answers: list[_TextEntry]) -> Outcome:
    is_refused = any(entry.reason.startswith(_REFUSED) for entry in lines.entries)
    if is_refused or any(answer.decision == "no" for answer in answers):
        return "refused"
    if any(answer.arguments for answer in answers):
        return "edited"
    if answers:
        return "approved"
    if lines.questions or lines.entries[0].verdict == "park":
        return "unanswered"
    return "allowed" if lines.entries[0].verdict == "allow" else "denied"


def _mode(lines: _Lines, record: Record, files: OtherFiles) -> Mode:
    """The mode that a call was made in. The run's record has only the latest."""
    first = lines.entries[0]
    latest: Mode = record.options.get("mode", "guided")
    mode = first.mode or files.mode_of(first.id) or latest
    if mode == "plan" and lines.is_after_plan and not first.mode:
        return "interactive" if latest == "interactive" else "guided"
    return mode
