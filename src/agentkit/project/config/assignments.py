"""`KEY=VALUE`, from a flag or a variable."""

import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

from agentkit.errors import UsageError


def parse_assignments(pairs: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs as a table. A value is text, unless it is a TOML list or table."""
    table: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not (equals and key.strip()):
            raise UsageError("--set takes KEY=VALUE, such as --set max_turns=10.")
        value: Any = text
        if text.startswith(("[", "{")):
            try:
                value = tomllib.loads(f"value = {text}")["value"]
            except (tomllib.TOMLDecodeError, RecursionError):
                raise UsageError(
                    f'The value of {key} is not a TOML list or table. Write it as ["a", "b"] '
                    'or { env = "NAME" }.'
                ) from None
        for part in reversed(key.strip().split(".")):
            value = {part: value}
        table = overlay(table, value)
    return table


def overlay(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(weak)
    for key, value in strong.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = overlay(merged[key], value) if both_tables else value
    return merged
