"""`daily_budget_usd` is two limits: one for the whole project, and one for an agent."""

from collections.abc import Iterable
from dataclasses import dataclass

from agentkit.project.config.layers import Layer


@dataclass(frozen=True)
class DailyLimits:
    """What may be spent in a day, in US dollars. None is no limit."""

    project: float | None = None
    agent: float | None = None


def daily_limits(layers: Iterable[Layer]) -> DailyLimits:
    """The lowest of each kind. An `[agents.NAME]` table and an agent's default are the agent's."""
    for_project = []
    for_agent = []
    for layer in layers:
        amount = layer.options.daily_budget_usd
        if amount is None:
            continue
        if layer.agent or layer.origin == "defaults":
            for_agent.append(amount)
        else:
            for_project.append(amount)
    return DailyLimits(min(for_project, default=None), min(for_agent, default=None))
