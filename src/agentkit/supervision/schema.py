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

_LOOK_ALIKES = {"example"}


def check_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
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
    for target in re.findall(r'"\$(?:dynamicR|r)ef": ("(?:[^"\\]|\\.)*")', text):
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
        members = (m for x in level for m in (x.values() if isinstance(x, dict) else x))
        level = [member for member in members if isinstance(member, dict | list)]
    return bool(level)


def _check_keywords(schema: dict[str, Any]) -> None:
    """The standard passes over an unknown keyword, so a slip would silently ask for less."""
    from jsonschema import Draft7Validator, Draft202012Validator

    from agentkit.spec.schemas import subschemas

    known = {*Draft7Validator.META_SCHEMA["properties"], *Draft202012Validator.VALIDATORS, "$defs"}
    if schema and not schema.keys() & known:
        raise UsageError('That is not a JSON Schema. One begins {"type": "object", "properties":')
    for word in {key for part in subschemas(schema) for key in part} - known - _LOOK_ALIKES:
        if close := get_close_matches(word, known, n=1, cutoff=0.85):
            raise UsageError(f"The schema has the keyword '{word}'. Did you mean '{close[0]}'?")


def _points_inside(target: str, schema: Any) -> bool:
    if not target.startswith("#/"):
        return target.startswith("#")
    for part in unquote(target[2:]).split("/"):
        members = {str(i): x for i, x in enumerate(schema)} if isinstance(schema, list) else schema
        key = part.replace("~1", "/").replace("~0", "~")
        if not isinstance(members, Mapping) or key not in members:
            return False
        schema = members[key]
    return True
