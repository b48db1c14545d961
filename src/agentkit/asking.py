"""Questions for a person, and what their answers mean."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Literal, Protocol

Kind = Literal["approval", "choice", "plan", "manual"]

# A question of any kind but `choice` lists its options in this order, so that a number never
# means yes in one question and no in the next.
YES, NO, THIRD = 0, 1, 2

_WORDS = {
    **dict.fromkeys(("yes", "y", "sí", "si", "oui", "ja"), YES),
    **dict.fromkeys(("no", "n", "non", "nein"), NO),
}
_THIRD_WORDS = {"approval": "always", "plan": "cancel"}


@dataclass(frozen=True)
class Answer:
    """What a person said: `yes`, `no`, `no: a reason`, option numbers, or their own words."""

    text: str


@dataclass(frozen=True)
class Question:
    """Something that only a person can settle. It is also the `question` event."""

    type: Literal["question"] = field(default="question", init=False)
    title: str
    detail: str = ""
    options: tuple[str, ...] = ()
    kind: Kind = "choice"
    multiple: bool = False
    """Whether more than one option may be picked."""
    subagent: str | None = None
    id: str = field(default_factory=lambda: f"q-{secrets.token_hex(4)}")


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
    words: str = ""


def interpret(question: Question, answer: Answer) -> Reading:
    """Understand an answer. Where consent is at stake, anything but a plain yes is a no."""
    text = answer.text.strip()
    picked = _pick(question, text)
    if picked or question.kind == "choice":
        return Reading(picked, "" if picked else text)
    plain = text.casefold().rstrip(".!")
    if plain in _WORDS:
        return Reading((_WORDS[plain],))
    if plain == _THIRD_WORDS.get(question.kind):
        # Where "always" is not on offer, it still says yes to this call.
        return Reading((THIRD if len(question.options) > THIRD else YES,))
    return Reading((NO,), re.sub(r"(?i)^no\s*[:,.]\s*", "", text))


def normalise(question: Question, answer: Answer) -> Answer:
    """The answer as a tool gets it: `yes`, `no`, `no: why`, `cancel`, or a choice's own text."""
    reading = interpret(question, answer)
    if question.kind == "choice":
        return Answer("\n".join(question.options[i] for i in reading.picked) or reading.words)
    word = ("yes", "no", _THIRD_WORDS.get(question.kind, "no"))[min(reading.picked[0], THIRD)]
    return Answer(f"{word}: {reading.words}" if reading.words else word)


def _pick(question: Question, text: str) -> tuple[int, ...]:
    numbers = {str(index + 1): index for index in range(len(question.options))}
    words = text.replace(",", " ").split()
    if words and numbers.keys() >= set(words) and (question.multiple or len(words) == 1):
        return tuple(dict.fromkeys(numbers[word] for word in words))
    labels = [option.casefold() for option in question.options]
    return (labels.index(text.casefold()),) if text.casefold() in labels else ()
