"""The values that draft 2020-12 allows each keyword of a JSON Schema.

The engine drops a tool whose schema has any other, or the API refuses the whole request. Checking
against the metaschema would say the same, but takes too long to do for every tool at each start.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")

Check = Callable[[Any], bool]


def malformed_keywords(schema: Mapping[str, Any]) -> list[str]:
    """The keywords of one schema whose values are wrong. Those within it are not looked at."""
    malformed = []
    for keywords, is_allowed in _CHECKS:
        for keyword in keywords:
            if keyword in schema and not is_allowed(schema[keyword]):
                malformed.append(keyword)
    return malformed


def _is_schema(value: Any) -> bool:
    return isinstance(value, dict | bool)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _is_count(value: Any) -> bool:
    return _is_number(value) and value >= 0 and value % 1 == 0


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value)) and len(set(value)) == len(value)


def _is_types(value: Any) -> bool:
    if _is_names(value):
        return bool(value) and set(value).issubset(_TYPES)
    return value in _TYPES


def _is_schemas(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_schema, value))


def _matches(pattern: str) -> Check:
    return lambda value: _is_text(value) and re.fullmatch(pattern, value) is not None


def _table_of(is_allowed: Check) -> Check:
    return lambda value: isinstance(value, dict) and all(map(is_allowed, value.values()))


_CHECKS: tuple[tuple[tuple[str, ...], Check], ...] = (
    (("type",), _is_types),
    (("title", "description", "format", "pattern", "$comment"), _is_text),
    (("$ref", "$dynamicRef", "$recursiveRef", "contentEncoding", "contentMediaType"), _is_text),
    (("$id",), _matches(r"[^#]*#?")),
    (("$anchor", "$dynamicAnchor", "$recursiveAnchor"), _matches(r"[A-Za-z_][-A-Za-z0-9._]*")),
    (("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _is_number),
    (("multipleOf",), lambda value: _is_number(value) and value > 0),
    (("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"), _is_count),
    (("minProperties", "maxProperties"), _is_count),
    (("uniqueItems", "deprecated", "readOnly", "writeOnly"), lambda value: isinstance(value, bool)),
    (("enum", "examples"), lambda value: isinstance(value, list)),
    (("required",), _is_names),
    (("dependentRequired",), _table_of(_is_names)),
    (("items", "contains", "additionalProperties", "propertyNames", "contentSchema"), _is_schema),
    (("if", "then", "else", "not", "unevaluatedItems", "unevaluatedProperties"), _is_schema),
    (("allOf", "anyOf", "oneOf", "prefixItems"), _is_schemas),
    (("properties", "patternProperties", "dependentSchemas"), _table_of(_is_schema)),
    (("$defs", "definitions"), _table_of(_is_schema)),
    # An earlier draft's. What it holds is not walked, so only its plain form is kept.
    (("dependencies",), _table_of(_is_names)),
    (("$vocabulary",), _table_of(lambda value: isinstance(value, bool))),
)
