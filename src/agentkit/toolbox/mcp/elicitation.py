"""A server's request for input, put to the person one field at a time."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import jsonschema
from mcp import types
from referencing import Registry
from referencing.exceptions import Unresolvable

from agentkit.asking import YES, Answer, Question, interpret
from agentkit.i18n import _
from agentkit.spec.schemas import well_formed

Ask = Callable[[Question], Awaitable[Answer | None]]
"""Gives None when there is nobody to ask."""

_TRIES = 3
_CONVERTERS = {"integer": int, "number": float}
_TYPES = ("array", "boolean", "integer", "number", "string")


class _UnansweredError(Exception):
    """A field got no valid answer, so the whole form is cancelled."""


async def elicit(server: str, params: types.ElicitRequestParams, ask: Ask) -> types.ElicitResult:
    """Ask the person whether to answer a server, then ask for each field of its form, if any."""
    opening = _opening_question(server, params)
    answer = await ask(opening)
    if answer is None:
        return types.ElicitResult(action="cancel")
    if interpret(opening, answer).picked != (YES,):
        return types.ElicitResult(action="decline")
    if not isinstance(params, types.ElicitRequestFormParams):
        return types.ElicitResult(action="accept")
    try:
        content = await _fill_form(params.requested_schema, ask)
    except _UnansweredError:
        return types.ElicitResult(action="cancel")
    return types.ElicitResult(action="accept", content=content)


def _opening_question(server: str, params: types.ElicitRequestParams) -> Question:
    """A form needs approval. Any other request is a step to do by hand, at a URL."""
    title = _("The MCP server '{server}' asks for your input. Give it?", server=server)
    detail = f"{params.message}\n{getattr(params, 'url', '')}".strip()
    is_form = isinstance(params, types.ElicitRequestFormParams)
    return Question(title, detail, (_("Yes"), _("No")), "approval" if is_form else "manual")


async def _fill_form(form: Mapping[str, Any], ask: Ask) -> dict[str, Any]:
    form = well_formed(form)
    content = {}
    for name, field in form.get("properties", {}).items():
        is_required = name in form.get("required", ())
        value = await _fill_field(name, field, is_required, ask)
        if value is not None:
            content[name] = value
    return content


def _usable(field: Mapping[str, Any]) -> dict[str, Any]:
    """A field with one `type`, and without the keywords that are not valid JSON Schema."""
    usable: dict[str, Any] = {}
    for keyword, value in field.items():
        with suppress(jsonschema.SchemaError):
            jsonschema.Draft202012Validator.check_schema({keyword: value})
            usable[keyword] = value
    for branch in usable.get("anyOf", ()):  # The usual way to write an optional field.
        if isinstance(branch, dict) and branch.get("type") in _TYPES and "const" not in branch:
            del usable["anyOf"]
            return _usable({**branch, **usable})
    kinds = usable.pop("type", ())
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        if kind in _TYPES:
            usable.setdefault("type", kind)
    return usable


async def _fill_field(name: str, given: Any, is_required: bool, ask: Ask) -> Any:
    """Ask for a field until the answer fits its schema. A blank answer takes the default."""
    written = given if isinstance(given, dict) else {}
    field = _usable(written)
    choices = _choices({**written, **field})
    detail = field.get("description", "")
    is_list = field.get("type") == "array"
    may_be_blank = not is_required or "default" in field
    for _attempt in range(_TRIES):
        question = Question(field.get("title", name), detail, tuple(choices), multiple=is_list)
        answer = await ask(question)
        if answer is None:
            break
        reading = interpret(question, answer)
        if may_be_blank and not (reading.picked or reading.words):
            return field.get("default")
        values = list(choices.values())
        picked = [values[index] for index in reading.picked]
        try:
            value = _field_value(field, picked, reading.words)
            _validate(value, field)
        except (ValueError, jsonschema.ValidationError) as error:
            detail = getattr(error, "message", None) or _("Give a number.")
        else:
            return value
    raise _UnansweredError


def _validate(value: Any, field: Mapping[str, Any]) -> None:
    """A reference is left for the server to check, and is never fetched."""
    with suppress(Unresolvable):
        jsonschema.Draft202012Validator(field, registry=Registry()).validate(value)


def _field_value(field: Mapping[str, Any], picked: list[Any], typed: str) -> Any:
    """The options that were picked, or else the typed text as the field's type."""
    if field.get("type") == "array":
        items = [item.strip() for item in typed.split(",") if item.strip()]
        return picked or items  # An answer can hold no list but one of texts.
    if picked:
        return picked[0]
    convert = _CONVERTERS.get(field.get("type", ""), str)
    return convert(typed)


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's label, with its value."""
    if field.get("type") == "boolean":
        return {_("Yes"): True, _("No"): False}
    items = field.get("items")
    field = well_formed(items if isinstance(items, dict) else field)
    choices = {}
    for option in field.get("oneOf") or field.get("anyOf", ()):
        if isinstance(option, dict) and "const" in option:
            choices[str(option.get("title", option["const"]))] = option["const"]
    values = field.get("enum", ())
    labels = field.get("enumNames")
    if not isinstance(labels, list) or len(labels) != len(values):
        labels = values
    return choices | dict(zip(map(str, labels), values, strict=True))
