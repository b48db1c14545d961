"""A JSON Schema that a caller wants the result to follow."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from agentkit.errors import UsageError

# The schema reaches the engine as one argument, which the system caps at 128 KB.
MAX_SCHEMA_BYTES = 100_000


def check_schema(schema: Mapping[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError, validators  # Slow to import, and seldom needed.

    if not (isinstance(schema, Mapping) and schema.get("type", "object") == "object"):
        raise UsageError('The schema needs "type": "object". Put a list in one of its properties.')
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
    except RecursionError:
        raise UsageError("The schema is nested too deeply. Flatten it with $defs.") from None
    return {"type": "object", **schema}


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
