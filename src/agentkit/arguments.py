"""A call's arguments as a person sees them, and the changes that they may make to them.

`jsonschema` is slow to import, so each function imports it only when it is needed.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agentkit.asking import Question
from agentkit.errors import UsageError, describe, nearest

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

Schema = Mapping[str, Any]

_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "array",
    dict: "object",
}


def with_defaults(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments with the schema's defaults filled in, at every depth."""
    filled: dict[str, Any] = as_json(_filled(dict(arguments), schema, schema))
    return filled


def as_json(value: Any) -> Any:
    """The value with infinity and NaN as text. A default can be either, and JSON has neither."""
    return json.loads(json.dumps(value), parse_constant=str)


def schema_like(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """For a tool whose schema the host does not have: each argument keeps its present type."""
    properties: dict[str, Any] = {}
    for key, value in arguments.items():
        json_type = _JSON_TYPES.get(type(value))
        properties[key] = {"type": json_type} if json_type else {}
    return {"type": "object", "properties": properties}


def parse_changes(question: Question, pairs: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs as checked changes. A value is JSON, unless its argument takes text."""
    changes = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = key.strip()
        if not (equals and key):
            raise UsageError("A change is written KEY=VALUE, such as units=3.")
        if key in changes:
            raise UsageError(f"{key} is changed twice. Give it once.")
        changes[key] = _value_for(question, key, text)
    return changes


def is_mistyped_change(question: Question, text: str) -> bool:
    """Whether text such as `yes units=5` or `set units 5` was meant to change an argument."""
    if question.schema is None:
        return False
    match = re.match(r"\s*(?:set\s+([^\s=]+)|yes[\s,]+([^\s=]+)\s*=)", text, re.IGNORECASE)
    return match is not None and (match[1] or match[2]) in (question.arguments or ())


def check_changes(question: Question, changes: Mapping[str, Any]) -> None:
    """Raise `UsageError` unless the question's call can take these arguments."""
    if question.schema is None or question.arguments is None:
        raise UsageError("That question has no arguments that can be changed.")
    known = {*question.schema.get("properties", ()), *question.arguments}
    for key in changes:
        if key not in known:
            raise UsageError(f"{question.tool} has no argument '{key}'. {nearest(key, known)}")
    try:
        json.dumps(changes, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"The changed arguments are not JSON values: {error}.") from None
    for mistake in schema_mistakes({**question.arguments, **changes}, question.schema):
        # The model's own arguments may be ones that the tool converts, such as "3" for a number.
        if mistake.path and mistake.path[0] in changes:
            where = ".".join(map(str, mistake.path))
            problem = f"The argument {where} of {question.tool}: {mistake.message}."
            if mistake.validator in ("type", "anyOf"):
                problem += ' Values other than text are JSON, such as 3, true or ["a", "b"].'
            raise UsageError(problem)


def _value_for(question: Question, key: str, text: str) -> Any:
    """The first reading of the text that the argument accepts."""
    readings: list[Any] = [text]
    with suppress(ValueError, RecursionError):
        readings.append(json.loads(text))
    if not isinstance((question.arguments or {}).get(key), str):
        readings.reverse()
    for value in readings:
        with suppress(UsageError):
            check_changes(question, {key: value})
            return value
    check_changes(question, {key: readings[0]})
    return readings[0]


def schema_mistakes(arguments: dict[str, Any], schema: Schema) -> "list[ValidationError]":
    """How the arguments fail a schema. Raises `UsageError` if the schema is at fault."""
    try:
        return list(_validator(schema).iter_errors(arguments))
    except Exception as error:  # An MCP server's schema can be broken in any way.
        raise UsageError(f"The tool's schema cannot be used: {describe(error)}") from None


def _validator(schema: Schema) -> "Validator":
    from jsonschema import validators
    from referencing import Registry

    # With a registry of its own, the library fetches no address that a `$ref` names.
    return validators.validator_for(schema)(schema, registry=Registry())


def _filled(value: Any, schema: Any, root: Schema) -> Any:
    if not (isinstance(value, dict | list) and isinstance(schema, Mapping)):
        return value
    for part in _parts_that_apply(value, schema, root):
        value = _filled(value, part, root)
    if isinstance(value, list):
        return [_filled(item, schema.get("items"), root) for item in value]
    properties = schema.get("properties", {})
    others = schema.get("additionalProperties")
    filled = {}
    for key, item in value.items():
        filled[key] = _filled(item, properties.get(key, others), root)
    for key, member in properties.items():
        if key not in filled and isinstance(member, Mapping) and "default" in member:
            filled[key] = member["default"]
    return filled


def _parts_that_apply(value: Any, schema: Schema, root: Schema) -> Iterator[Any]:
    """The other schemas that this one applies to the same value."""
    if "$ref" in schema:
        yield _referred_to(schema["$ref"], root)
    yield from schema.get("allOf", ())
    branches = schema.get("anyOf") or schema.get("oneOf") or ()
    fitting = [branch for branch in branches if _fits(value, branch, root)]
    # A tool may convert what its schema refuses, such as "3" for a number.
    fitting = fitting or [branch for branch in branches if _has_shape(value, branch, root)]
    yield from fitting[:1]


def _fits(value: Any, branch: Any, root: Schema) -> bool:
    with suppress(Exception):  # A broken schema has no defaults to show.
        return _validator(root).evolve(schema=branch).is_valid(value)
    return False


def _has_shape(value: Any, branch: Any, root: Schema) -> bool:
    """Whether the branch is for a list and this is one, or for an object with these keys."""
    if isinstance(branch, Mapping) and "$ref" in branch:
        branch = _referred_to(branch["$ref"], root)
    if not isinstance(branch, Mapping) or branch.get("type") != _JSON_TYPES[type(value)]:
        return False
    return all(key in value for key in branch.get("required", ()))


def _referred_to(reference: str, root: Schema) -> Any:
    target: Any = root
    for name in reference.split("/")[1:]:
        if not isinstance(target, Mapping):
            return None
        target = target.get(name)
    return target
