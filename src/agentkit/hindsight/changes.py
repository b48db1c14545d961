"""Which verdicts on past calls would be different today."""

from dataclasses import dataclass, field
from typing import Any, Literal

from agentkit.gates.policy import short_name
from agentkit.hindsight.judging import Judged
from agentkit.hindsight.past import Outcome
from agentkit.hindsight.review import Review
from agentkit.runs.reading import Run

Ruling = Literal["allowed", "asked", "denied"]
"""What the gates say of a call, whatever a person then answers."""


@dataclass(frozen=True)
class Change:
    """A call whose verdict is different. Its fields are the keys of `--output json`."""

    run: str
    agent: str
    id: str
    tool: str
    label: str
    arguments: dict[str, Any]
    before: Outcome
    after: Ruling
    reason: str

    @property
    def overrules_a_person(self) -> bool:
        return self.before in ("refused", "edited") and self.after == "allowed"


@dataclass
class Changes:
    """What `agentkit rules try` finds."""

    judged: int = 0
    changed: list[Change] = field(default_factory=list)


def find_changes(review: Review) -> Changes:
    changes = Changes()
    for run, one in review.calls():
        if not isinstance(one, Judged):
            continue
        changes.judged += 1
        if _now(one) != _then(one.past.outcome):
            changes.changed.append(_change(run, one))
    return changes


def _then(outcome: Outcome) -> Ruling:
    if outcome == "allowed" or outcome == "denied":
        return outcome
    return "asked"


def _now(judged: Judged) -> Ruling:
    if judged.verdict.action == "deny":
        return "denied"
    if judged.verdict.action == "ask" or judged.tool.question:
        return "asked"
    return "allowed"


def _change(run: Run, judged: Judged) -> Change:
    past = judged.past
    scrub = judged.agent.scrub  # What is a secret now may not have been one then.
    label = past.label
    if past.outcome == "edited":  # The record's label may be of the call as the person made it.
        label = judged.tool.label_for(scrub.data(past.arguments))
    return Change(
        run=run.id,
        agent=run.agent,
        id=past.id,
        tool=short_name(past.tool),
        label=scrub(label),
        arguments=scrub.data(past.arguments),
        before=past.outcome,
        after=_now(judged),
        reason=scrub(judged.verdict.reason),
    )
