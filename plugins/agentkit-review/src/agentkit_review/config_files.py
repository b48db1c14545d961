"""The files through which a change could steer its own review."""

import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

CONFIG_NAME = "agentkit.toml"
INSTRUCTION_NAMES = ("AGENTS.md", "CLAUDE.md")

# Grep skips what `.ignore` and `.rgignore` list.
_OTHER_NAMES = (".mcp.json", ".gitattributes", ".ignore", ".rgignore")
_FOLDERS = {".agents", ".claude", ".agentkit"}
# A deeper key, as in a table of the agent's own, could be data.
_MAX_KEY_DEPTH = 4


def is_config_file(path: str) -> bool:
    """Whether a file, at any depth, holds settings or instructions. Some disks ignore case."""
    parts = PurePosixPath(path.lower()).parts
    names = map(str.lower, (CONFIG_NAME, *INSTRUCTION_NAMES, *_OTHER_NAMES))
    return parts[-1] in names or not _FOLDERS.isdisjoint(parts)


def parse(text: str) -> dict[str, Any]:
    """An agentkit.toml as a table. One that is not TOML sets nothing."""
    try:
        return tomllib.loads(text.removeprefix("\N{BYTE ORDER MARK}"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def reviewers_tables(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The tables whose settings the reviewer gets: the top level, and `[agents.review]`."""
    yield config
    agents = config.get("agents")
    if isinstance(agents, dict) and isinstance(agents.get("review"), dict):
        yield agents["review"]


def denials_in(text: str) -> set[str]:
    """The `denied_paths` that an agentkit.toml gives the reviewer."""
    patterns: set[str] = set()
    for table in reviewers_tables(parse(text)):
        listed = table.get("denied_paths")
        if not isinstance(listed, list):
            listed = [listed]
        patterns.update(pattern for pattern in listed if isinstance(pattern, str))
    return patterns


def changed_keys(old: str, new: str) -> list[str]:
    """The dotted keys whose values differ in two agentkit.toml files. A value may be a secret."""
    before = dict(_flatten(parse(old)))
    after = dict(_flatten(parse(new)))
    return sorted(key for key in before | after if before.get(key) != after.get(key))


def _flatten(table: dict[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        key = (*above, name)
        if isinstance(value, dict) and len(key) < _MAX_KEY_DEPTH:
            yield from _flatten(value, key)
        else:
            yield ".".join(key), value
