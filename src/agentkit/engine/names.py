"""Parameter names that the API refuses, such as `año`, and the aliases that the model uses."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from agentkit.engine.contract import Launch
from agentkit.engine.schema import parameters_of
from agentkit.gates.policy import RESULT_TOOL

_MAX_LENGTH = 64
_ILLEGAL = re.compile(r"[^a-zA-Z0-9_.-]")


class Names:
    """Maps one engine's arguments there and back. Nothing outside `engine/` sees an alias."""

    def __init__(self, launch: Launch) -> None:
        schemas = {definition.name: definition.schema for definition in launch.definitions}
        if launch.schema is not None:
            schemas[RESULT_TOOL] = launch.schema
        self._aliases = {tool: aliases(parameters_of(schema)) for tool, schema in schemas.items()}

    def aliases_of(self, tool: str) -> Mapping[str, str]:
        """The aliases of a tool's parameters, by their real names."""
        return self._aliases.get(tool, {})

    def for_engine(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return _renamed(arguments, self.aliases_of(tool))

    def for_host(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        real_names = {alias: name for name, alias in self.aliases_of(tool).items()}
        return _renamed(arguments, real_names)

    def result_for_host(self, data: Any) -> Any:
        return self.for_host(RESULT_TOOL, data) if isinstance(data, dict) else data


def aliases(names: Collection[str]) -> dict[str, str]:
    """A legal name, unlike any other, for each of these that is not legal."""
    found = {}
    taken = set(names)
    for name in names:
        if 0 < len(name) <= _MAX_LENGTH and not _ILLEGAL.search(name):
            continue
        unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        stem = _ILLEGAL.sub("_", unaccented).strip("_")[: _MAX_LENGTH - 8] or "field"
        alias = stem
        number = 1
        while alias in taken:
            number += 1
            alias = f"{stem}_{number}"
        taken.add(alias)
        found[name] = alias
    return found


def _renamed(arguments: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(key, key): value for key, value in arguments.items()}
