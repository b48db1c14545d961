"""What a pipeline needs to know of a session, wherever it runs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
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
        return cls(agent, *(settings[field.name] for field in fields(cls)[1:]))
