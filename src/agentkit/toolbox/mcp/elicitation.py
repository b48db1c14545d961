"""A server's request for input, put to the person one field at a time."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import jsonschema
from mcp import types

from agentkit.asking import YES, Answer, Question, interpret
from agentkit.i18n import _

Ask = Callable[[Question], Awaitable[Answer | None]]
"""Gives None when there is nobody to ask."""

_TRIES = 3
_CONVERTERS = {"integer": int, "number": float}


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
    content = {}
    for name, field in form.get("properties", {}).items():
        is_required = name in form.get("required", ())
        value = await _fill_field(name, field, is_required, ask)
        if value is not None:
            content[name] = value
    return content


async def _fill_field(name: str, field: Mapping[str, Any], is_required: bool, ask: Ask) -> Any:
    """Ask for a field until the answer fits its schema. A blank answer takes the default."""
    choices = _choices(field)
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
            jsonschema.validate(value, field)
        except (ValueError, jsonschema.ValidationError) as error:
            detail = getattr(error, "message", None) or _("Give a number.")
        else:
            return value
    raise _UnansweredError


def _field_value(field: Mapping[str, Any], picked: list[Any], typed: str) -> Any:
    """The options that were picked, or else the typed text as the field's type."""
    kind = field.get("type", "")
    convert = _CONVERTERS.get(kind, str)
    if kind == "array":
        return picked
    if picked:
        return picked[0]
    return convert(typed)


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's label, with its value."""
    if field.get("type") == "boolean":
        return {_("Yes"): True, _("No"): False}
    field = field.get("items", field)
    if titled := field.get("oneOf") or field.get("anyOf"):
        return {option.get("title", option["const"]): option["const"] for option in titled}
    values = field.get("enum", ())
    labels = map(str, field.get("enumNames", values))
    return dict(zip(labels, values, strict=False))
