"""A result's schema, as the engine will take it.

Its validator knows draft 7, and does not start on meeting any other keyword, such as the
`prefixItems` of a tuple. The gate checks the whole schema, so those need only be described.
"""

import copy
import json
from collections.abc import Mapping
from typing import Any

from jsonschema import Draft7Validator

from agentkit.spec.schemas import subschemas

_KNOWN = {*Draft7Validator.META_SCHEMA["properties"], "$defs", "deprecated", "nullable"}


def for_engine(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the schema, with each keyword that the engine lacks moved into a description."""
    plain = copy.deepcopy(dict(schema))
    for part in list(subschemas(plain)):
        part.pop("$schema", None)
        unknown = part.keys() - _KNOWN
        if "prefixItems" in unknown and "items" in part:
            unknown.add("items")  # Left alone, `items` would apply to the first items too.
        if unknown:
            moved = {key: part.pop(key) for key in sorted(unknown)}
            part["description"] = f"{part.get('description', '')} {json.dumps(moved)}".strip()
    return plain
