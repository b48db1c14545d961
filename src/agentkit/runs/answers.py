"""What makes an answer fit to record, and what to tell someone whose answer came too late."""

import getpass
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from agentkit.arguments import check_changes, is_mistyped_change
from agentkit.asking import (
    LIKE_THIS,
    Answer,
    Question,
    asks_consent,
    interpret,
    is_refusal,
    normalise,
    offers_a_rule,
)
from agentkit.errors import StaleQuestionError, UsageError
from agentkit.i18n import _
from agentkit.inert import spelt_out
from agentkit.project.secrets.scrub import map_strings

Scrub = Callable[[str], str]
Entry = Mapping[str, Any]
"""One line of a run's transcript."""

MAX_ANSWER_CHARACTERS = 2**20

_SHOWN_CHARACTERS = 300


def accepted(question: Question, answer: Answer, scrub: Scrub) -> Answer:
    """The answer as it is recorded: checked, scrubbed, and with who gave it and when.

    Raises `UsageError` if it does not fit the question.
    """
    if len(answer.text) + len(answer.words) > MAX_ANSWER_CHARACTERS:
        raise UsageError("An answer can be at most 1 MiB. Put the text in a file, and name that.")
    answer = scrubbed(question, answer, scrub)
    interpret(question, answer)
    if is_mistyped_change(question, answer.text):
        raise UsageError(
            "That would count as a no. To change an argument, answer yes with --arg KEY=VALUE. "
            'To refuse, begin with "no:".'
        )
    if answer.arguments:
        if is_refusal(question, answer):
            raise UsageError("Changed arguments go with a yes.")
        check_changes(question, answer.arguments)
    return replace(
        answer,
        by=answer.by or _user_name(),
        answered=answer.answered or datetime.now(UTC),
    )


def scrubbed(question: Question, answer: Answer, scrub: Scrub) -> Answer:
    """The answer with secrets masked. A plain yes or no has none, and `scrub` is not called."""
    answer = replace(answer, picked=tuple(answer.picked), arguments=answer.arguments or None)
    if interpret(question, answer).words:
        answer = replace(answer, text=scrub(answer.text), words=scrub(answer.words))
    if answer.arguments:
        answer = replace(answer, arguments=map_strings(dict(answer.arguments), scrub))
    return answer


def is_same(question: Question, answer: Answer, first: Answer | None, scrub: Scrub) -> bool:
    """Whether an answer only repeats the one that was recorded, as far as a tool could tell."""
    if first is None:
        return False
    answer = scrubbed(question, answer, scrub)
    first = scrubbed(question, first, scrub)
    if answer.arguments != first.arguments:
        return False
    return normalise(question, answer) == normalise(question, first)


def as_entry(question: Question, answer: Answer) -> dict[str, Any]:
    """The fields of an answer's line in the transcript. `text` has only the person's own words."""
    said = [answer.text, *map(str, answer.picked), answer.words]
    understood = normalise(question, answer)
    return {
        "id": question.id,
        "text": " ".join(filter(None, said)),
        "meaning": understood.text,
        "option": question.options[LIKE_THIS] if _chose_the_rule(question, understood) else None,
        "words": understood.words or None,
        "arguments": answer.arguments,
        "by": answer.by,
        "answered": _timestamp(answer.answered),
    }


def _chose_the_rule(question: Question, understood: Answer) -> bool:
    return offers_a_rule(question) and understood.text == "similar"


def describe_entry(entry: Entry) -> str:
    """An answer's line in the transcript as a person reads it: what, who and when."""
    text = entry.get("option") or entry.get("meaning", entry["text"])
    for key, value in (entry.get("arguments") or {}).items():
        text += spelt_out(f", {key}={json.dumps(value, ensure_ascii=False)}")
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[:_SHOWN_CHARACTERS]}…"
    if not (entry.get("by") and entry.get("answered")):  # Format 1 recorded neither.
        return str(text)
    moment = datetime.fromisoformat(entry["answered"]).astimezone()
    return f"{text} ({entry['by']}, {moment:%Y-%m-%d %H:%M:%S %Z})"


def unused_answer_warning(answer: Answer | None) -> str:
    """What to tell whoever gave an answer that has been taken back."""
    if answer and answer.arguments:
        return _("The answer could not be used. Answer again, and repeat your changed arguments.")
    return _("The answer could not be used, so the question is open again.")


def already_answered(question: Question, first: Answer) -> StaleQuestionError:
    """The error for an answer to a question that has one, which its run has yet to use."""
    return StaleQuestionError(_answered_with(describe_unused(question, first)))


def describe_unused(question: Question, first: Answer) -> str:
    """An answer that its run has yet to use, as a person reads it: what, who and when.

    Its own words are left out. Only the run knows every secret that they may hold.
    """
    reading = interpret(question, first)
    if asks_consent(question):
        parts = [normalise(question, first).text.partition(":")[0]]
    else:
        parts = [question.options[index] for index in reading.picked]
    if reading.words:
        parts.append("…")
    parts += [f"{key}=…" for key in first.arguments or ()]
    entry = {"text": ", ".join(parts), "by": first.by, "answered": _timestamp(first.answered)}
    return describe_entry(entry)


def not_open(run: str, question_id: str | None, transcript: Iterable[Entry]) -> StaleQuestionError:
    """The error for an answer to a closed question. Without an id, that is the run's latest."""
    asked, answered = _history(question_id, transcript)
    if question_id and answered:
        return StaleQuestionError(_answered_with(describe_entry(answered)))
    if answered:
        return StaleQuestionError(
            _(
                "The run {run} has no open question. Its last was answered: {answer}",
                run=run,
                answer=describe_entry(answered),
            )
        )
    if asked and _is_past(asked.get("expires")):
        return StaleQuestionError(
            _("That question has expired. To go on: agentkit resume {run} continue", run=run)
        )
    if question_id:
        return StaleQuestionError(
            _("The run {run} has no such open question. See `agentkit inbox`.", run=run)
        )
    return StaleQuestionError(
        _("The run {run} has no open question. See `agentkit inbox`.", run=run)
    )


def _history(
    question_id: str | None, transcript: Iterable[Entry]
) -> tuple[Entry | None, Entry | None]:
    """A question's line in the transcript, and its answer's."""
    asked = None
    answered = None
    for entry in transcript:
        if question_id not in (None, entry.get("id")):
            continue
        if entry.get("type") == "question":
            asked = entry
            answered = None
        elif entry.get("type") == "answer":
            answered = entry
    return asked, answered


def _answered_with(answer: str) -> str:
    return _("That question is no longer open. It was answered: {answer}", answer=answer)


def _is_past(timestamp: str | None) -> bool:
    return timestamp is not None and datetime.fromisoformat(timestamp) <= datetime.now(UTC)


def _timestamp(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return moment.astimezone(UTC).isoformat(timespec="milliseconds")


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return f"uid {os.getuid()}"
