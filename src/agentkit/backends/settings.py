"""What a pipeline needs to know of a session, wherever it runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class ClientSettings:
    """A few of the settings. A server's client should not pay to import them all."""

    agent: str
    language: str | None
    theme: Mapping[Any, str]
    on_ask: str
    timeout: float | None
    max_budget_usd: float | None

    @classmethod
    def of(cls, agent: str, settings: Mapping[str, Any]) -> Self:
        """Pick these fields out of all of an agent's settings."""
        return cls(
            agent=agent,
            language=settings["language"],
            theme=settings["theme"],
            on_ask=settings["on_ask"],
            timeout=settings["timeout"],
            max_budget_usd=settings["max_budget_usd"],
        )
