"""What a model's tokens cost, wherever the engine has no figure."""

from collections.abc import Sequence
from contextlib import suppress

from agentkit.engine.contract import Tokens
from agentkit.engine.models import KnownModel
from agentkit.project.setup import Setup
from agentkit.spec.settings import Price

# A dear model's price, so that a guess does not free a budget.
_GUESS = Price(input=4, output=20)
# What Anthropic charges for writing and reading its cache, as shares of the input price.
_CACHE_WRITE_SHARE = 1.25
_CACHE_READ_SHARE = 0.1
_CLOUD_IDS = {"bedrock": "aws", "vertex": "google", "foundry": "azure"}


class PriceList:
    """Takes the first price there is: the user's, the engine's list, genai-prices', or a guess."""

    def __init__(self, setup: Setup) -> None:
        self._provider = setup.settings.provider
        self.known: Sequence[KnownModel] = ()
        self.guessed: set[str] = set()
        """The models that have been priced by a guess."""

    @property
    def is_users_own(self) -> bool:
        """Whether the user has given the price, which then overrides the engine's."""
        return self._provider.price is not None

    def cost(self, model: str, tokens: Tokens) -> float:
        """What one request costs, in US dollars."""
        if price := self._provider.price:
            return _cost_at(price, prompt_size(tokens), tokens)
        if price := self._listed(model, prompt_size(tokens)):
            return _cost_at(price, _weighted_input(tokens), tokens)
        if model not in self.guessed:
            with suppress(LookupError):
                return self._published(model, tokens)
            self.guessed.add(model)
        return _cost_at(_GUESS, _weighted_input(tokens), tokens)

    def _listed(self, model: str, size: int) -> Price | None:
        for known in self.known:
            if known.name == model and 0 in known.prices:
                reached = [threshold for threshold in known.prices if threshold <= size]
                return known.prices[max(reached)]
        return None

    def _published(self, model: str, tokens: Tokens) -> float:
        """The cost by genai-prices' bundled data. Raises `LookupError` if it lacks the model."""
        from genai_prices import Usage, calc_price  # Slow to import, and often not needed.

        usage = Usage(
            input_tokens=prompt_size(tokens),  # Its count includes the cached tokens.
            cache_write_tokens=tokens.get("cache_creation_input_tokens", 0),
            cache_read_tokens=tokens.get("cache_read_input_tokens", 0),
            output_tokens=tokens.get("output_tokens", 0),
        )
        # One model has different prices at different providers, so theirs is tried first.
        with suppress(LookupError):
            if cloud := _CLOUD_IDS.get(self._provider.kind or ""):
                return float(calc_price(usage, model, provider_id=cloud).total_price)
            if url := self._provider.base_url:
                return float(calc_price(usage, model, provider_api_url=url).total_price)
        return float(calc_price(usage, model.rpartition("/")[2]).total_price)


def prompt_size(tokens: Tokens) -> int:
    """The input tokens, cached or not."""
    kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return sum(tokens.get(kind, 0) for kind in kinds)


def _weighted_input(tokens: Tokens) -> float:
    written = tokens.get("cache_creation_input_tokens", 0) * _CACHE_WRITE_SHARE
    read = tokens.get("cache_read_input_tokens", 0) * _CACHE_READ_SHARE
    return tokens.get("input_tokens", 0) + written + read


def _cost_at(price: Price, input_tokens: float, tokens: Tokens) -> float:
    return (input_tokens * price.input + tokens.get("output_tokens", 0) * price.output) / 1e6
