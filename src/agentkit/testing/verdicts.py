"""One word for how a call was settled, from its `call` entries in a transcript."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from agentkit.runs.journal import PARKED_IN_SUBAGENT, POSTPONED

Entry: TypeAlias = Mapping[str, Any]

CallVerdict: TypeAlias = Literal[
    "allowed", "denied", "invalid", "approved", "declined", "parked", "postponed"
]
"""The first three needed nobody, and the next three were put to a person.

A call is `postponed` when an earlier one has parked.
"""


def entries_by_call(transcript: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The `call` entries of each call, by its id, in the order of their first."""
    entries: dict[str, list[Entry]] = {}
    for entry in transcript:
        if entry["type"] == "call":
            entries.setdefault(entry["id"], []).append(entry)
    return entries


def is_parking(entry: Entry) -> bool:
    """The engine cannot park a subagent's call, so that is recorded as denied."""
    reason: str = entry.get("reason", "")
    return bool(entry["verdict"] == "park") or reason.startswith(PARKED_IN_SUBAGENT)


def deciding_entry(entries: Sequence[Entry]) -> Entry:
    """The entry that settled a call, or else the last that parked it.

    A later one says only that the tool met a limit while it ran.
    """
    for entry in entries:
        if not is_parking(entry):
            return entry
    return entries[-1]


def verdict_of(entries: Sequence[Entry]) -> CallVerdict:
    entry = deciding_entry(entries)
    was_asked = "question" in entry or is_parking(entries[0])
    if is_parking(entry):
        return "parked"
    if entry.get("reason", "").startswith(POSTPONED):
        return "postponed"
    if entry["verdict"] == "allow":
        return "approved" if was_asked else "allowed"
    if entry["verdict"] == "deny":
        return "declined" if was_asked else "denied"
    return "invalid"
