"""What the tables of agentkit.toml are built from."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, model_validator

from agentkit.spec.config import Config, Secret


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | Path) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lowered)
"""For a word from a fixed list, which people also write as "Guided" or "OpenAI"."""
Many = BeforeValidator(_one_or_many)
Names = Annotated[tuple[str, ...], Many]


class Table(Config):
    """A table of agentkit.toml that is the host's own."""

    # Finding the docstrings means parsing their files at each start, and no wizard asks by them.
    model_config = ConfigDict(use_attribute_docstrings=False)


class SecretSource(Table):
    """Where a secret comes from, and which tools may be handed it."""

    value: Secret | None = None
    env: str | None = None
    keyring: str | None = None
    file: Path | None = None
    tools: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _accept_a_literal(cls, given: object) -> object:
        if isinstance(given, Secret):
            return {"value": given}
        if isinstance(given, str | int):
            return {"value": str(given)}
        return given

    @model_validator(mode="after")
    def _need_one_source(self) -> Self:
        sources = [self.value, self.env, self.keyring, self.file]
        if sources.count(None) != len(sources) - 1:
            raise ValueError("give exactly one of env, keyring, file and value")
        return self
