"""A run's calls as an expectation sees them, and the test of a value that rules use."""

from dataclasses import dataclass
from typing import Any

from agentkit.runs.journal import whole_call
from agentkit.runs.reading import Run
from agentkit.testing.verdicts import CallVerdict, entries_by_call, verdict_of


@dataclass(frozen=True, kw_only=True)
class RecordedCall:
    """A call in a run's transcript, and how it was settled."""

    id: str
    tool: str
    arguments: dict[str, Any]
    """Whole, as the tool got them or would have: with its defaults, and a person's changes."""
    verdict: CallVerdict
    subagent: str | None


def calls_in(run: Run) -> list[RecordedCall]:
    """A run's calls in the order in which they were judged, those of subagents included."""
    calls = []
    for id, entries in entries_by_call(run.transcript()).items():
        last = whole_call(run.folder, entries[-1])
        calls.append(
            RecordedCall(
                id=id,
                tool=last["tool"],
                arguments=last.get("received", last["arguments"]),
                verdict=verdict_of(entries),
                subagent=last.get("subagent"),
            )
        )
    return calls


def meets(value: Any, condition: Any) -> bool:
    """Whether a JSON value meets a condition, as an argument does in an `allow` rule.

    A dict is a JSON Schema, and anything else must be equal. An unsound one raises `ValueError`.
    """
    from agentkit.spec.conditions import Condition  # jsonschema is slow to import.

    return Condition(condition).holds(value)
