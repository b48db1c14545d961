"""What a run has spent, across its processes.

The engine prices a turn only when it ends. So the host prices each request as it comes, and that
figure stands if the turn never ends, or if the engine lacks the price.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agentkit.engine.contract import Ended, Metered, ModelUsage
from agentkit.errors import UsageError
from agentkit.events import Usage
from agentkit.i18n import _
from agentkit.project.secrets.provider import is_anthropic_model
from agentkit.supervision.daily_budget import DailyBudget
from agentkit.supervision.outcome import Outcome, budget_spent
from agentkit.supervision.prices import PriceList, prompt_size
from agentkit.supervision.state import RunState

# How long a small cost waits. A quick model should not wait for the disk at each request.
_SAVE_SECONDS = 0.25
# A crash or a power cut loses less than this of what a run is known to have spent.
_SYNC_USD = 0.01


@dataclass
class _Tally:
    """Tokens by kind, and what the host makes their cost."""

    tokens: Counter[str] = field(default_factory=Counter)
    cost: float = 0


class UsageTracker:
    """Keeps the usage in a run's record up to date, from the engine's reports."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self.prices = PriceList(state.setup)
        self.daily = DailyBudget(state)
        self._is_save_due = False
        self._synced_cost = state.record.usage.cost_usd
        self._has_warned_of_guess = False
        self.context_tokens = 0
        self.context_window = state.setup.settings.provider.context_tokens
        self.reset_for_engine()

    @property
    def remaining(self) -> float | None:
        """What is left of the budget, if there is one."""
        cap = self._state.setup.settings.max_budget_usd
        if cap is None:
            return None
        return cap - self._state.record.usage.cost_usd

    async def limit_before_turn(self) -> Outcome | None:
        """How the turn must end before its first request, if a budget is spent."""
        if self._is_spent:
            return budget_spent(self._state.setup.settings)
        await self.daily.refresh()
        return self.daily.outcome()

    def limit_within_turn(self) -> Outcome | None:
        """How the turn must end, if a budget is spent and the engine cannot be left to notice."""
        if self._is_spent and (self.engine_budget is None or not self._engine_has_price):
            return budget_spent(self._state.setup.settings)
        return self.daily.outcome()

    @property
    def _is_spent(self) -> bool:
        return self.remaining is not None and self.remaining <= 0

    @property
    def _engine_has_price(self) -> bool:
        model = self._state.setup.settings.model
        is_renamed = "/" in model and self._state.setup.credentials.service == "server"
        return is_anthropic_model(model) and not (is_renamed or self.prices.is_users_own)

    @property
    def so_far(self) -> Usage:
        """Without the current turn's estimate, which a person might see fall when it ends."""
        return replace(self._state.record.usage, cost_usd=self._settled_cost)

    def reset_for_engine(self) -> None:
        """A new engine process counts from zero."""
        self._before_engine = self._state.record.usage
        self._settled_cost = self._before_engine.cost_usd
        self._requests: dict[str, _Tally] = defaultdict(_Tally)
        self._models: dict[str, _Tally] = defaultdict(_Tally)
        self.engine_budget = self.remaining if self._engine_has_price else None
        """The budget that this engine is given. With None, any budget is the host's to keep."""

    def meter(self, report: Metered) -> Usage:
        """Count what a request has used since it was last reported, and return its total."""
        before = self._requests[report.request]
        counts = {kind: count for kind, count in report.tokens.items() if count > 0}
        tokens = Counter({**before.tokens, **counts})
        now = self._requests[report.request] = _Tally(
            tokens, self.prices.cost(report.model, tokens)
        )
        model = self._models[report.model]
        model.tokens.update(now.tokens)
        model.tokens.subtract(before.tokens)
        model.cost += now.cost - before.cost
        record = self._state.record
        record.usage = _plus(_plus(record.usage, now), before, sign=-1)
        if report.subagent is None:
            self.context_tokens = prompt_size(tokens) + tokens["output_tokens"]
        self._save()
        return _plus(Usage(), now)

    def _save(self) -> None:
        """Sync a large cost at once, so that no crash frees it. Save a small one shortly."""
        cost = self._state.record.usage.cost_usd
        if abs(cost - self._synced_cost) >= _SYNC_USD:
            self._state.save()
            if self._state.spending:
                self._state.spending.sync()
            self._synced_cost = cost
        elif not self._is_save_due:
            self._is_save_due = True
            asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._save_small_cost)

    def _save_small_cost(self) -> None:
        self._is_save_due = False
        if self._state.is_in_turn and self._state.is_open:
            with suppress(OSError, UsageError):  # The turn's own last save will report it.
                self._state.save(durably=False)

    def settle(self, ended: Ended, notify: Callable[[str], None]) -> None:
        """Replace the host's count with the engine's, and its prices too where it has them."""
        total = self._before_engine
        for model, used in ended.usage.items():
            total = _plus(total, _Tally(Counter(used.tokens), self._cost(model, used)))
        if ended.usage:  # It counts no reply that broke off.
            self._state.record.usage = total
        self._settled_cost = self._state.record.usage.cost_usd
        self._requests.clear()
        if self._state.setup.settings.provider.context_tokens is None:
            self.context_window = ended.context_window or self.context_window
        unpriced = [model for model, used in ended.usage.items() if used.cost is None]
        if self.prices.guessed.intersection(unpriced) and not self._has_warned_of_guess:
            self._has_warned_of_guess = True
            notify(
                _("No price is known for this model, so the cost is a guess. Set provider.price.")
            )

    def _cost(self, model: str, used: ModelUsage) -> float:
        if used.cost is not None and not self.prices.is_users_own:
            return used.cost
        metered = self._models[model]
        # The engine's own requests, such as for a summary, are reported only in its total.
        unmetered = Counter(used.tokens) - metered.tokens
        return metered.cost + self.prices.cost(model, unmetered)


def _plus(usage: Usage, tally: _Tally, sign: int = 1) -> Usage:
    return Usage(
        cost_usd=round(usage.cost_usd + sign * tally.cost, 8),
        input_tokens=usage.input_tokens + sign * prompt_size(tally.tokens),
        output_tokens=usage.output_tokens + sign * tally.tokens["output_tokens"],
    )
