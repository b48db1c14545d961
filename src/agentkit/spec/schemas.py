"""Walking a JSON Schema."""

from collections.abc import Iterator, Mapping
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
        yield from subschemas(list(DRAFT202012.subresources_of(well_formed(schema))))


def well_formed(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Without the keywords that have the wrong container, as when PHP writes `{}` as `[]`."""
    kept = {}
    for keyword, value in schema.items():
        if isinstance(value, _CONTAINERS.get(keyword, object)):
            kept[keyword] = value
    return kept
