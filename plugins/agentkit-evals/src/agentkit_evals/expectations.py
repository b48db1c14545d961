"""Judging a finished trial by its case's expectations."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from agentkit.testing import meets
from agentkit_evals.cases import CallPattern, Conditions, Expectations
from agentkit_evals.results import Call, Trial

_SHOWN_CHARACTERS = 300


def unmet(expect: Expectations, trial: Trial) -> Iterator[str]:
    """A sentence for each expectation that the trial does not meet."""
    if trial.status != expect.status:
        yield f"It ended as {trial.status}, not {expect.status}."
    yield from _unmet_of_calls(expect, trial.calls)
    yield from _unmet_of_text(expect, trial.text)
    yield from _unmet_of_data(expect.data, trial.data)
    if expect.max_cost_usd is not None and trial.cost_usd > expect.max_cost_usd:
        yield f"It cost ${trial.cost_usd:g}, which is over ${expect.max_cost_usd:g}."


def has_all(values: Mapping[str, Any], conditions: Conditions) -> bool:
    """Whether each value that has a condition is there, and meets it."""
    for name, condition in conditions.items():
        if name not in values or not meets(values[name], condition):
            return False
    return True


def shown(value: object) -> str:
    """A value as JSON, cut to fit a sentence."""
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > _SHOWN_CHARACTERS:
        return f"{text[:_SHOWN_CHARACTERS]}…"
    return text


def _unmet_of_calls(expect: Expectations, calls: Sequence[Call]) -> Iterator[str]:
    are_all_made = True
    for expected in expect.calls:
        count = sum(_fits(call, expected) for call in calls)
        if count == 0:
            are_all_made = False
            same_tool = [_described(call) for call in calls if call.tool == expected.tool]
            instead = f" There was: {'; '.join(same_tool)}." if same_tool else ""
            yield f"No call was {_described(expected)}.{instead}"
        elif expected.times not in (None, count):
            yield f"The calls of {_described(expected)} came to {count}, not {expected.times}."
    if expect.in_order and are_all_made and not _are_in_order(expect.calls, calls):
        yield f"The calls came in another order: {', '.join(call.tool for call in calls)}."
    for call in calls:
        if any(_fits(call, pattern) for pattern in expect.no_calls):
            yield f"It should not have called {_described(call)}."
        for pattern in expect.no_calls:
            if pattern.tool == call.tool:
                yield from _near_misses(pattern, call)


def _near_misses(pattern: CallPattern, call: Call) -> Iterator[str]:
    """Where a ban was plainly meant for this call, and misses it. That would pass in silence."""
    others = call.arguments.keys() - pattern.arguments.keys()
    for name, condition in pattern.arguments.items():
        value = call.arguments.get(name)
        close = get_close_matches(name, others, n=1, cutoff=0.75)
        if close and name not in call.arguments:
            yield f"no_calls names '{name}', which {call.tool} lacks. Did you mean '{close[0]}'?"
        is_wildcard = isinstance(condition, str) and "*" in condition and value != condition
        if is_wildcard and fnmatchcase(str(value), str(condition)):
            yield f'no_calls takes {shown(condition)} letter for letter. Write {{ pattern = "…" }}.'


def _fits(call: Call, pattern: CallPattern) -> bool:
    if call.tool != pattern.tool or pattern.verdict not in (None, call.verdict):
        return False
    return has_all(call.arguments, pattern.arguments)


def _are_in_order(patterns: Sequence[CallPattern], calls: Sequence[Call]) -> bool:
    """Whether each pattern has a call after that of the one before. Others may come between."""
    waiting = list(patterns)
    for call in calls:
        if waiting and _fits(call, waiting[0]):
            waiting.pop(0)
    return not waiting


def _described(call: Call | CallPattern) -> str:
    text = call.tool
    if call.arguments:
        text += f" {shown(call.arguments)}"
    if call.verdict:
        text += f" ({call.verdict})"
    return text


def _unmet_of_text(expect: Expectations, text: str) -> Iterator[str]:
    for words in expect.text_has:
        if _folded(words) not in _folded(text):
            yield f"The text lacks {shown(words)}. It is {shown(text)}."
    for words in expect.text_lacks:
        if _folded(words) in _folded(text):
            yield f"The text has {shown(words)}."
    for pattern in expect.text_matches:
        if not re.search(pattern, text):
            yield f"The text does not match {shown(pattern)}. It is {shown(text)}."


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _unmet_of_data(conditions: Conditions, data: Any) -> Iterator[str]:
    for name, condition in conditions.items():
        if not isinstance(data, dict) or name not in data:
            yield f"The data has no '{name}'."
        elif not meets(data[name], condition):
            yield f"The data's '{name}' does not meet {shown(condition)}: {shown(data[name])}."
