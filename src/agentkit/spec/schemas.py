"""Walking a JSON Schema."""

from collections.abc import Iterator
from typing import Any

from referencing.jsonschema import DRAFT202012

_CONTAINERS = {
    **dict.fromkeys(("properties", "patternProperties", "dependentSchemas"), dict),
    **dict.fromkeys(("$defs", "definitions"), dict),
    **dict.fromkeys(("allOf", "anyOf", "oneOf", "prefixItems", "required", "enum"), list),
}


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and all those within it. A property's name is never taken for a keyword."""
    if isinstance(schema, list):  # Earlier drafts give `items` as a list.
        for member in schema:
            yield from subschemas(member)
    elif isinstance(schema, dict):
        yield schema
        sound = {key: value for key, value in schema.items() if not is_malformed(key, value)}
        yield from subschemas(list(DRAFT202012.subresources_of(sound)))


def is_malformed(keyword: str, value: Any) -> bool:
    """Whether a keyword has the wrong kind of container, as when PHP writes `{}` as `[]`."""
    return not isinstance(value, _CONTAINERS.get(keyword, object))
