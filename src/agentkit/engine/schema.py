"""Schemas in the forms that the engine and the API will take.

The host, or a tool's own server, checks each call against the real schema. So whatever is not
allowed here need only be described to the model.
"""

import copy
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from jsonschema import Draft7Validator

from agentkit.engine.keywords import malformed_keywords
from agentkit.spec.schemas import subschemas, well_formed

Schema = dict[str, Any]

_DRAFT_7 = {*Draft7Validator.META_SCHEMA["properties"], "$defs", "deprecated", "nullable"}
_COMBINATORS = ("allOf", "anyOf", "oneOf")
# Keywords that mention parameters by name, or judge them by it.
_ABOUT_NAMES = {
    *("if", "then", "else", "not", "propertyNames", "patternProperties"),
    *("dependencies", "dependentRequired", "dependentSchemas"),
}
_DEFINITIONS = ("$defs", "definitions")
_ORIGINAL = "agentkit-original"


def tool_schema(schema: Mapping[str, Any], aliases: Mapping[str, str]) -> Schema:
    """A copy of the schema in draft 2020-12, with a plain object of legal names at its root."""
    plain = copy.deepcopy(dict(schema))
    for part in list(subschemas(plain)):
        part.pop("$schema", None)
        _describe_instead(part, malformed_keywords(part))
    if aliases or plain.keys() & {*_COMBINATORS, "$ref"}:
        _keep_references_whole(plain)
        _flatten(plain)
        _rename(plain, aliases)
    return {**plain, "type": "object"}


def result_schema(schema: Mapping[str, Any], aliases: Mapping[str, str]) -> Schema:
    """The same, and within draft 7: the engine does not start on meeting any other keyword."""
    plain = tool_schema(schema, aliases)
    for part in list(subschemas(plain)):
        unknown = part.keys() - _DRAFT_7
        if "prefixItems" in unknown and "items" in part:
            unknown.add("items")  # Left alone, `items` would apply to the first items too.
        _describe_instead(part, unknown)
    return plain


def parameters_of(schema: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each name that the root object may have, with the schemas that its branches give it."""
    parameters: dict[str, list[Any]] = {}
    for branch in _branches(schema, _COMBINATORS):
        for name, parameter in branch.get("properties", {}).items():
            if parameter not in parameters.setdefault(name, []):
                parameters[name].append(parameter)
    return parameters


def _branches(root: Mapping[str, Any], combinators: Iterable[str]) -> Iterator[Mapping[str, Any]]:
    """The root, and the schemas that it combines or refers to, which describe the same object."""
    pending: list[Any] = [root]
    seen = set()
    while pending:
        branch = pending.pop(0)
        if not isinstance(branch, Mapping) or id(branch) in seen:
            continue
        seen.add(id(branch))
        branch = well_formed(branch)
        yield branch
        pending.append(_target(branch.get("$ref"), root))
        for combinator in combinators:
            pending += branch.get(combinator, ())


def _target(reference: Any, root: Mapping[str, Any]) -> Any:
    """What a reference points to, if that is a member of the schema's own objects."""
    if not (isinstance(reference, str) and reference.startswith("#/")):
        return None
    node: Any = root
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        node = node.get(key) if isinstance(node, Mapping) else None
    return node


def _keep_references_whole(root: Schema) -> None:
    """The root is about to change, so point each reference into it at a copy that will not."""
    is_referred_to = False
    for part in subschemas(root):
        first, _slash, path = str(part.get("$ref")).partition("/")
        if first == "#" and path.partition("/")[0] not in _DEFINITIONS:
            part["$ref"] = f"#/$defs/{_ORIGINAL}/{path}".rstrip("/")
            is_referred_to = True
    if is_referred_to:
        original = {key: root[key] for key in root if key not in (*_DEFINITIONS, "$id")}
        root.setdefault("$defs", {})[_ORIGINAL] = copy.deepcopy(original)


def _flatten(root: Schema) -> None:
    """Give the root the parameters of all its branches, and describe how they combine."""
    properties = {}
    for name, choices in parameters_of(root).items():
        properties[name] = choices[0] if len(choices) == 1 else {"anyOf": choices}
    required = []
    for branch in _branches(root, ["allOf"]):
        required += branch.get("required", ())
    root["properties"] = copy.deepcopy(properties)
    root["required"] = list(dict.fromkeys(required))
    root.pop("$ref", None)
    _describe_instead(root, root.keys() & _COMBINATORS)


def _rename(root: Schema, aliases: Mapping[str, str]) -> None:
    if not aliases:
        return
    properties = {}
    for name, parameter in root["properties"].items():
        if name in aliases and isinstance(parameter, dict):
            description = parameter.get("description", "")
            parameter["description"] = f"This is '{name}'. {description}".strip()
        properties[aliases.get(name, name)] = parameter
    root["properties"] = properties
    root["required"] = [aliases.get(name, name) for name in root["required"]]
    _describe_instead(root, root.keys() & _ABOUT_NAMES)


def _describe_instead(part: Schema, keywords: Iterable[str]) -> None:
    """Move keywords into the description."""
    moved = {key: part.pop(key) for key in sorted(keywords)}
    if moved:
        text = json.dumps(moved, ensure_ascii=False)
        part["description"] = f"{part.get('description', '')} {text}".strip()
