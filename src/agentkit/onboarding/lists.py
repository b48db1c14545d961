"""The two short forms that a list can take: typed with commas, or one string in the file."""

from typing import Any


def comma_separated(text: str) -> list[str]:
    """`["a", "b"]` for `"a, b,"`."""
    items = map(str.strip, text.split(","))
    return [item for item in items if item]


def as_list(setting: Any) -> list[Any]:
    """A list setting from the file, where it may be unset or a single string."""
    if not setting:
        return []
    if isinstance(setting, str):
        return [setting]
    return list(setting)
