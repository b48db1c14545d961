"""What a rule says of one argument: a JSON Schema, or a value that it must equal."""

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
        self.typed_schema = _with_types(self.schema)
        self._is_flat = len(list(subschemas(self.schema))) == 1
        self._as_written = Draft202012Validator(self.schema)
        self._with_types = Draft202012Validator(self.typed_schema)

    def holds(self, value: Any) -> bool:
        """Whether the value surely meets it. This is the test for allowing."""
        if self._is_plainly_unequal(value):
            return False
        return self._with_types.is_valid(value) and self._as_written.is_valid(value)

    def may_hold(self, value: Any, *, may_be_converted: bool) -> bool:
        """Whether the value could meet it. This is the test for denying and asking.

        A server may read "true" as true. So if the value `may_be_converted`, a wrong type counts.
        """
        if self._is_plainly_unequal(value) and not may_be_converted:
            return False
        errors = list(self._with_types.iter_errors(value))
        if not errors:
            return True
        if value is None:
            return False
        keywords = {error.validator for error in errors}
        if may_be_converted and "type" in keywords:
            return True
        if self._is_flat and keywords != {"type"}:  # It fails as it was written too.
            return False
        return self._as_written.is_valid(value)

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


def _with_types(schema: dict[str, Any]) -> dict[str, Any]:
    """A copy in which each part states the types that its keywords are about."""
    typed = deepcopy(schema)
    for part in list(subschemas(typed)):
        types = [name for name, keywords in _KEYWORDS_BY_TYPE.items() if keywords & part.keys()]
        values = [part["const"]] if "const" in part else part.get("enum", [])
        types += [_TYPES.get(type(value), "null") for value in values]
        if types:
            part.setdefault("type", list(dict.fromkeys(types)))
    return typed
