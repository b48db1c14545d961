"""Noticing a model that is stuck on a call which cannot run."""

import json
from collections import Counter

from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _
from agentkit.supervision.outcome import Outcome

MAX_REFUSALS = 5
"""How often one call may be refused in a turn. A model that is not stuck moves on well before."""


class Repeats:
    """Counts the refusals of each call in a turn, by its tool and its arguments."""

    def __init__(self) -> None:
        self._refused: Counter[tuple[str, str]] = Counter()
        self._counted_ids: set[str] = set()
        self.outcome: Outcome | None = None
        """How the turn must end, once a call has been refused too often."""

    def refused(self, call: Call) -> None:
        """Count a call that was denied, or whose arguments are wrong."""
        if call.id in self._counted_ids:
            return
        self._counted_ids.add(call.id)
        key = (call.tool, json.dumps(call.arguments, sort_keys=True))
        self._refused[key] += 1
        if self._refused[key] >= MAX_REFUSALS:
            error = _(
                "The model was stopped: the same call of {tool} was refused {count} times.",
                tool=short_name(call.tool),
                count=MAX_REFUSALS,
            )
            self.outcome = Outcome("limit", error=error)
