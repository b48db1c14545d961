"""What a rule says of one argument: a JSON Schema, or a value that it must equal."""

import re
from copy import deepcopy
from typing import Any

from jsonschema import Draft202012Validator, SchemaError

from agentkit.errors import nearest
from agentkit.spec.schemas import subschemas

# By JSON Schema alone, `{ maximum = 10 }` admits the text "500". Here a keyword implies a type.
_KEYWORDS_BY_TYPE = {
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    "string": {"pattern", "minLength", "maxLength"},
    "array": {"items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"},
    "object": {
        *("properties", "patternProperties", "additionalProperties", "propertyNames"),
        *("required", "minProperties", "maxProperties"),
    },
}
# Any other keyword would be passed over, and so admit everything. `format` is one such.
_KEYWORDS = {
    *("type", "const", "enum", "allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("minContains", "maxContains", "dependentRequired", "description", "title"),
}.union(*_KEYWORDS_BY_TYPE.values())
# A `$` in a pattern, and the escapes and classes in which it would be a plain character.
_DOLLAR = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\$", re.DOTALL)
_TYPES = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


class Condition:
    """A test of one value. Raises `ValueError` if what was written is not a sound one."""

    def __init__(self, written: Any) -> None:
        self._written = written
        self.schema: dict[str, Any] = {"const": written}
        if isinstance(written, dict):
            _check(written)
            self.schema = written
        anchored = _anchored(self.schema)
        self.strict_schema = _typed(anchored)
        self._strictly = Draft202012Validator(self.strict_schema)
        self._readings = [
            self._strictly,
            Draft202012Validator(anchored),
            Draft202012Validator(self.schema),
        ]
        """Under `not`, the strictest reading admits the most. So all are asked."""

    def holds(self, value: Any) -> bool:
        """Whether the value surely meets it. This is the test for allowing."""
        if self._is_plainly_unequal(value):
            return False
        return all(reading.is_valid(value) for reading in self._readings)

    def may_hold(self, value: Any) -> bool:
        """Whether the value could be said to meet it. This is the test for denying and asking."""
        if self._is_plainly_unequal(value):
            return False
        if value is None:
            return self._strictly.is_valid(value)
        return any(reading.is_valid(value) for reading in self._readings)

    def _is_plainly_unequal(self, value: Any) -> bool:
        return not isinstance(self._written, dict) and bool(self._written != value)


def _check(schema: dict[str, Any]) -> None:
    for part in subschemas(schema):
        for keyword in part.keys() - _KEYWORDS:
            raise ValueError(
                f"a table is a JSON Schema, and '{keyword}' is no keyword that rules check. "
                f"{nearest(keyword, _KEYWORDS)} To ask for an equal table, write {{ const = … }}"
            )
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        keyword = ".".join(map(str, error.absolute_path))
        raise ValueError(f"{keyword} is not valid JSON Schema: {error.message}") from None
    except OverflowError as error:
        raise ValueError(f"a pattern is not valid: {error}") from None


def _anchored(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy in which `$` is the very end of a text. Python's also admits a final newline."""
    anchored = deepcopy(schema)
    for part in list(subschemas(anchored)):
        if "pattern" in part:
            part["pattern"] = _with_exact_ends(part["pattern"])
        if by_pattern := part.get("patternProperties"):
            part["patternProperties"] = {
                _with_exact_ends(key): by_pattern[key] for key in by_pattern
            }
    return anchored


def _with_exact_ends(pattern: str) -> str:
    return _DOLLAR.sub(lambda match: r"\Z" if match[0] == "$" else match[0], pattern)


def _typed(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy whose parts state the types that their keywords are about."""
    typed = deepcopy(schema)
    for part in list(subschemas(typed)):
        types = [name for name, keywords in _KEYWORDS_BY_TYPE.items() if keywords & part.keys()]
        values = [part["const"]] if "const" in part else part.get("enum", [])
        types += [_TYPES.get(type(value), "null") for value in values]
        if types:
            part.setdefault("type", list(dict.fromkeys(types)))
    return typed
