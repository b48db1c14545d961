"""What a run has spent, across its processes."""

import time
from dataclasses import replace

from agentkit.engine.contract import Ended, Metered
from agentkit.events import Usage
from agentkit.supervision.state import RunState

# The engine prices a turn only when it ends. Until then, and for good if it never does, tokens are
# counted at the dearest alias's list price, in dollars a million: a crash must not free a budget.
_ESTIMATE = {
    "input_tokens": 4.0,
    "cache_creation_input_tokens": 5.0,
    "cache_read_input_tokens": 0.4,
    "output_tokens": 20.0,
}
# No hosted model answers this fast. A local one that does should not wait for the disk.
_SAVE_SECONDS = 0.05


class Ledger:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self.context_tokens = 0
        self.has_guessed = False
        self._next_save = 0.0
        self.context_window: int | None = None
        self.open_page()

    @property
    def remaining(self) -> float | None:
        cap = self._state.setup.settings.max_budget_usd
        return None if cap is None else cap - self._state.record.usage.cost_usd

    @property
    def so_far(self) -> Usage:
        """Without the estimate, which a person would see fall when the true price came."""
        return replace(self._state.record.usage, cost_usd=self._priced)

    def open_page(self) -> None:
        """A new engine process counts from zero."""
        self._brought_forward = self._state.record.usage
        self._priced = self._brought_forward.cost_usd
        self._unpriced: dict[str, dict[str, int]] = {}

    def meter(self, report: Metered) -> None:
        known = self._unpriced.setdefault(report.request, {})
        added = {k: n - known.get(k, 0) for k, n in report.tokens.items() if k in _ESTIMATE}
        added = {kind: count for kind, count in added.items() if count > 0}
        known |= {kind: report.tokens[kind] for kind in added}
        if report.subagent is None:
            self.context_tokens = sum(known.values())
        output = added.get("output_tokens", 0)
        cost = sum(count * _ESTIMATE[kind] for kind, count in added.items()) / 1e6
        usage = Usage(
            cost_usd=cost, input_tokens=sum(added.values()) - output, output_tokens=output
        )
        self._state.record.usage = _sum(self._state.record.usage, usage)
        if time.monotonic() >= self._next_save:
            self._state.save(durably=False)
            self._next_save = time.monotonic() + _SAVE_SECONDS

    def settle(self, ended: Ended) -> None:
        if ended.usage:
            self._state.record.usage = _sum(self._brought_forward, ended.usage)
            self._priced = self._state.record.usage.cost_usd
            self._unpriced.clear()
        self.context_window = ended.context_window or self.context_window


def _sum(a: Usage, b: Usage) -> Usage:
    return Usage(
        cost_usd=round(a.cost_usd + b.cost_usd, 8),
        input_tokens=a.input_tokens + b.input_tokens,
        output_tokens=a.output_tokens + b.output_tokens,
    )
