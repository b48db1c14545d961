"""A JSON Schema that a caller wants the result to follow."""

import json
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any
from urllib.parse import unquote

from agentkit.errors import UsageError

# The schema reaches the engine as one argument, which the system caps at 128 KB.
MAX_SCHEMA_BYTES = 100_000
MAX_SCHEMA_DEPTH = 64

# Words that are close to a keyword, but are not misspellings of it.
_LOOK_ALIKES = {"example"}
# Finds each `$ref` or `$dynamicRef` in a schema's JSON text, and captures its quoted target.
_REFERENCE = r'"\$(?:dynamicR|r)ef": ("(?:[^"\\]|\\.)*")'


def check_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return the schema with its type stated. Raises `UsageError` if it cannot be used."""
    from jsonschema import SchemaError, validators  # Slow to import, and seldom needed.

    if not (isinstance(schema, Mapping) and schema.get("type", "object") == "object"):
        raise UsageError('The schema needs "type": "object". Put a list in one of its properties.')
    if _is_too_deep(schema):
        raise UsageError("The schema is nested over 64 deep. Flatten it with $defs.")
    text = json.dumps(schema)
    if len(text) > MAX_SCHEMA_BYTES:
        raise UsageError("The schema is over 100 KB. Make it smaller.")
    if not isinstance(schema.get("$schema", ""), str):
        raise UsageError("The schema's $schema must be an address.")
    for target in re.findall(_REFERENCE, text):
        if not _points_inside(json.loads(target), schema):
            raise UsageError(f"The schema refers to {target}, which it lacks. Add that to $defs.")
    try:
        validators.validator_for(schema).check_schema(dict(schema))
    except SchemaError as error:
        raise UsageError(f"The schema is invalid at {error.json_path}: {error.message}.") from None
    _check_keywords(dict(schema))
    return {"type": "object", **schema}


def _is_too_deep(schema: Mapping[str, Any]) -> bool:
    level: list[Any] = [dict(schema)]
    for _depth in range(MAX_SCHEMA_DEPTH):
        members: list[Any] = []
        for container in level:
            members.extend(container.values() if isinstance(container, dict) else container)
        level = [member for member in members if isinstance(member, dict | list)]
    return bool(level)


def _check_keywords(schema: dict[str, Any]) -> None:
    """Refuse a misspelt keyword, which the standard would silently ignore."""
    from jsonschema import Draft7Validator, Draft202012Validator

    from agentkit.spec.schemas import subschemas

    known = {*Draft7Validator.META_SCHEMA["properties"], *Draft202012Validator.VALIDATORS, "$defs"}
    if schema and not schema.keys() & known:
        raise UsageError('That is not a JSON Schema. One begins {"type": "object", "properties":')
    used: set[str] = set()
    for part in subschemas(schema):
        used.update(part)
    for word in used - known - _LOOK_ALIKES:
        if close := get_close_matches(word, known, n=1, cutoff=0.85):
            raise UsageError(f"The schema has the keyword '{word}'. Did you mean '{close[0]}'?")


def _points_inside(target: str, schema: Any) -> bool:
    """Whether a reference stays within the schema. A JSON Pointer must also lead somewhere."""
    if not target.startswith("#/"):
        return target.startswith("#")
    node = schema
    for part in unquote(target.removeprefix("#/")).split("/"):
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        key = part.replace("~1", "/").replace("~0", "~")
        if not isinstance(node, Mapping) or key not in node:
            return False
        node = node[key]
    return True
