"""Parsing `KEY=VALUE` settings, from `--set` or from environment variables."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from agentkit.errors import UsageError


def parse_assignments(pairs: Iterable[str]) -> dict[str, Any]:
    """Turn `KEY=VALUE` pairs into a table. A dotted key, such as `rules.allow`, nests."""
    table: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise UsageError("--set takes KEY=VALUE, such as --set max_turns=10.")
        value = _parse_value(key, text)
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        table = overlay(table, value)
    return table


def _parse_value(key: str, text: str) -> Any:
    """A value is text, unless it is a TOML list or table."""
    if not text.startswith(("[", "{")):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        raise UsageError(
            f'The value of {key} is not a TOML list or table. Write it as ["a", "b"] '
            'or { env = "NAME" }.'
        ) from None


def overlay(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two tables at every depth. Where both have a value, `strong` wins."""
    merged = dict(weak)
    for key, value in strong.items():
        if isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = overlay(merged[key], value)
        else:
            merged[key] = value
    return merged
