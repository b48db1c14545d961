"""Walking a JSON Schema."""

from collections.abc import Iterator
from typing import Any

from referencing.jsonschema import DRAFT202012


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and all those within it. A property's name is never taken for a keyword."""
    if isinstance(schema, list):  # Earlier drafts give `items` as a list.
        for member in schema:
            yield from subschemas(member)
    elif isinstance(schema, dict):
        yield schema
        yield from subschemas(list(DRAFT202012.subresources_of(schema)))
