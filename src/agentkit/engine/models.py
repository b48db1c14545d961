"""What the engine says of the models that it knows, as it starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agentkit.spec.settings import Price

# As in "Haiku 5.5 · $0.10/$0.50 per Mtok ($0.50/$2.50 for prompts over 100k)".
_PRICE = re.compile(r"\$([\d.]+)/\$([\d.]+)(?: per Mtok| for prompts over (\d+)k)")


@dataclass(frozen=True)
class KnownModel:
    """A model that the engine offers."""

    alias: str
    name: str
    prices: Mapping[int, Price]
    """Each by the size of prompt, in tokens, past which it applies."""
    sets_own_thinking: bool
    """Whether it decides how long to think, whatever budget it is given."""
    can_stop_thinking: bool


def known_models(info: Mapping[str, Any]) -> list[KnownModel]:
    return [_known_model(model) for model in info.get("models", ())]


def _known_model(model: Mapping[str, Any]) -> KnownModel:
    prices = {}
    for input, output, thousands in _PRICE.findall(model.get("description", "")):
        prices[int(thousands or 0) * 1000] = Price(input=float(input), output=float(output))
    return KnownModel(
        alias=model["value"],
        name=model.get("resolvedModel", model["value"]),
        prices=prices,
        sets_own_thinking=model.get("supportsAdaptiveThinking", False),
        can_stop_thinking=model.get("supportsThinkingOff", True),
    )
