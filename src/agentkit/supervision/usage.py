"""What a run has spent, across its processes."""

import time
from collections.abc import Callable
from dataclasses import replace

from agentkit.engine.contract import Ended, Metered
from agentkit.events import Usage
from agentkit.i18n import _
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


class UsageTracker:
    """Keeps the usage in a run's record up to date, from the engine's reports."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._next_save = 0.0
        self._has_warned_of_guess = False
        self.context_tokens = 0
        self.context_window: int | None = None
        self.reset_for_engine()

    @property
    def remaining(self) -> float | None:
        """What is left of the budget, if there is one."""
        cap = self._state.setup.settings.max_budget_usd
        if cap is None:
            return None
        return cap - self._state.record.usage.cost_usd

    @property
    def so_far(self) -> Usage:
        """Without the estimate, which a person would see fall when the true price came."""
        return replace(self._state.record.usage, cost_usd=self._priced)

    def reset_for_engine(self) -> None:
        """A new engine process counts from zero."""
        self._before_engine = self._state.record.usage
        self._priced = self._before_engine.cost_usd
        self._unpriced: dict[str, dict[str, int]] = {}
        """The tokens of each request that the engine has yet to price, by kind."""

    def meter(self, report: Metered) -> None:
        """Count the tokens that a request has used since it was last reported, at the estimate."""
        known = self._unpriced.setdefault(report.request, {})
        record = self._state.record
        for kind, price in _ESTIMATE.items():
            added = report.tokens.get(kind, 0) - known.get(kind, 0)
            if added > 0:
                known[kind] = report.tokens[kind]
                record.usage = _sum(record.usage, _usage_of(kind, added, price))
        if report.subagent is None:
            self.context_tokens = sum(known.values())
        if time.monotonic() >= self._next_save:
            self._state.save(durably=False)
            self._next_save = time.monotonic() + _SAVE_SECONDS

    def settle(self, ended: Ended, notify: Callable[[str], None]) -> None:
        """Replace the estimate with the engine's own figures."""
        if ended.usage:
            self._state.record.usage = _sum(self._before_engine, ended.usage)
            self._priced = self._state.record.usage.cost_usd
            self._unpriced.clear()
        self.context_window = ended.context_window or self.context_window
        if ended.is_cost_guessed and not self._has_warned_of_guess:
            self._has_warned_of_guess = True
            notify(_("The engine has no price for this model, so the cost is a guess."))


def _usage_of(kind: str, tokens: int, price: float) -> Usage:
    cost = tokens * price / 1e6
    if kind == "output_tokens":
        return Usage(cost_usd=cost, output_tokens=tokens)
    return Usage(cost_usd=cost, input_tokens=tokens)


def _sum(a: Usage, b: Usage) -> Usage:
    return Usage(
        cost_usd=round(a.cost_usd + b.cost_usd, 8),
        input_tokens=a.input_tokens + b.input_tokens,
        output_tokens=a.output_tokens + b.output_tokens,
    )
