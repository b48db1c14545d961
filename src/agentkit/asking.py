"""Questions for a person, and what their answers mean."""

import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from agentkit.errors import UsageError

Kind = Literal["approval", "choice", "plan", "manual"]

# A question that asks for consent lists its options in this order, so that a number never
# means yes in one question and no in the next.
YES = 0
NO = 1
THIRD = 2
LIKE_THIS = 3
"""The host's own approvals may have this one too: "yes to calls like this"."""

_WORDS = {
    **dict.fromkeys(("yes", "y", "sí", "si", "oui", "ja"), YES),
    **dict.fromkeys(("no", "n", "non", "nein"), NO),
}
_SIMILAR = ("similar", "yes to calls like this")
_THIRD_WORDS = {"approval": "always", "plan": "cancel"}


@dataclass(frozen=True)
class Answer:
    """What a person said: one line of `text`, or the parts of a form, or both."""

    text: str = ""
    """As typed: `yes`, `no`, `no: a reason`, `always`, `similar`, option numbers, or own words."""
    _: KW_ONLY
    picked: Sequence[int] = ()
    """The numbers of the chosen options, counted from 1."""
    words: str = ""
    """Their own words, which are never read as an option, a yes or a no."""
    arguments: Mapping[str, Any] | None = field(default=None, hash=False)
    """With a yes: the arguments to change before the call runs."""
    by: str | None = field(default=None, compare=False)
    """Who answered. By default, the user that this process runs as."""
    answered: datetime | None = field(default=None, compare=False)
    """When. The host sets it as it records the answer."""


@dataclass(frozen=True)
class Question:
    """Something that only a person can settle. It is also the `question` event.

    The host sets `tool` and the fields after it.
    """

    type: Literal["question"] = field(default="question", init=False)
    title: str
    detail: str = ""
    options: tuple[str, ...] = ()
    kind: Kind = "choice"
    multiple: bool = False
    """Whether more than one option may be picked."""
    subagent: str | None = None
    id: str = field(default_factory=lambda: f"q-{secrets.token_hex(4)}")
    _: KW_ONLY
    tool: str | None = None
    """The tool whose call waits for the answer."""
    arguments: dict[str, Any] | None = field(default=None, hash=False)
    """That call's arguments, with the tool's defaults filled in."""
    schema: dict[str, Any] | None = field(default=None, hash=False)
    """The JSON Schema that changed arguments must follow. None if they cannot be changed."""
    asked: datetime | None = None
    expires: datetime | None = None
    """When it stops taking answers, if `ask_expires` is set."""


class Asker(Protocol):
    """Puts questions to a person, one at a time."""

    async def ask(self, question: Question) -> Answer:
        """Wait for the answer. The call is cancelled if one arrives by another route.

        Raise `EOFError` if nobody is there: the run then does as its `on_ask` setting says.
        """


@dataclass(frozen=True)
class Reading:
    """An answer, understood against its question."""

    picked: tuple[int, ...] = ()
    """Indexes into the question's options."""
    words: str = ""


def asks_consent(question: Question) -> bool:
    """Whether it takes a yes or a no. If not, it takes its options or the person's own words."""
    return question.kind != "choice"


def offers_a_rule(question: Question) -> bool:
    """Whether it has "yes to calls like this". A tool's own question, with no schema, cannot."""
    return question.schema is not None and len(question.options) > LIKE_THIS


def answer_command(run: str, question: Question) -> str:
    """The command that answers this very question."""
    answer = "yes" if asks_consent(question) else "ANSWER"
    return f"agentkit answer {run} {answer} --question {question.id}"


def has_expired(question: Question, moment: datetime | None = None) -> bool:
    """Whether the question had expired at that moment. By default, now."""
    if question.expires is None:
        return False
    return (moment or datetime.now(UTC)) >= question.expires


def interpret(question: Question, answer: Answer) -> Reading:
    """Understand an answer. Where consent is at stake, anything but a plain yes is a no.

    Raises `UsageError` if `picked` does not fit the question.
    """
    typed = _read_text(question, answer.text.strip())
    picked = tuple(dict.fromkeys(typed.picked + _read_picked(question, answer.picked)))
    words = f"{typed.words}\n{answer.words.strip()}".strip()
    if len(picked) > 1 and (asks_consent(question) or not question.multiple):
        raise UsageError("The answer picks several options, and the question takes one.")
    if not picked and asks_consent(question):
        return Reading((NO,), words)
    return Reading(picked, words)


def normalise(question: Question, answer: Answer) -> Answer:
    """The answer as a tool gets it.

    Its text is `yes`, `always`, `similar`, `no`, `no: why`, `cancel`, or a choice's labels and
    words, one to a line. Words that came with a yes stay in `words`, so that the text is still a
    plain yes.
    """
    reading = interpret(question, answer)
    if not asks_consent(question):
        lines = [question.options[index] for index in reading.picked]
        if reading.words:
            lines.append(reading.words)
        return Answer("\n".join(lines), by=answer.by)
    decision = _decision(question, reading)
    if decision == "no" and reading.words:
        return Answer(f"no: {reading.words}", by=answer.by)
    return Answer(decision, words=reading.words, by=answer.by)


def is_refusal(question: Question, answer: Answer) -> bool:
    """Whether the answer withholds consent. No answer to a `choice` does."""
    if not asks_consent(question):
        return False
    return _decision(question, interpret(question, answer)) not in ("yes", "always", "similar")


def _decision(question: Question, reading: Reading) -> str:
    if reading.picked[0] == YES:
        return "yes"
    if reading.picked[0] == NO:
        return "no"
    if reading.picked[0] == LIKE_THIS and offers_a_rule(question):
        return "similar"
    return _THIRD_WORDS.get(question.kind, "no")


def _read_picked(question: Question, numbers: Sequence[int]) -> tuple[int, ...]:
    count = len(question.options)
    for number in numbers:
        if type(number) is not int or not 1 <= number <= count:
            raise UsageError(f"There is no option {number!r}: the question has {count}, from 1.")
    return tuple(number - 1 for number in numbers)


def _read_text(question: Question, text: str) -> Reading:
    if not text:
        return Reading()
    if options := _named_options(question, text):
        return Reading(options)
    if not asks_consent(question):
        return Reading(words=text)
    plain = text.casefold().rstrip(".!")
    if plain in _WORDS:
        return Reading((_WORDS[plain],))
    if plain in _SIMILAR and question.schema is not None:
        # Where no rule is on offer, it still says yes to this call.
        return Reading((LIKE_THIS if offers_a_rule(question) else YES,))
    if plain == _THIRD_WORDS.get(question.kind):
        # Where "always" is not on offer, it still says yes to this call.
        is_offered = len(question.options) > THIRD
        return Reading((THIRD if is_offered else YES,))
    return Reading((NO,), re.sub(r"(?i)^no\s*[:,.]\s*", "", text))


def _named_options(question: Question, text: str) -> tuple[int, ...]:
    """The options that the text names, by their numbers or by a whole label."""
    numbers = {str(index + 1): index for index in range(len(question.options))}
    words = text.replace(",", " ").split()
    are_numbers = bool(words) and numbers.keys() >= set(words)
    if are_numbers and (question.multiple or len(words) == 1):
        return tuple(numbers[word] for word in words)
    for index, label in enumerate(question.options):
        if label.casefold() == text.casefold():
            return (index,)
    return ()
