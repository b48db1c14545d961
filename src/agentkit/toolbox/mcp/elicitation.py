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


class _UnansweredError(Exception):
    pass


async def elicit(server: str, params: types.ElicitRequestParams, ask: Ask) -> types.ElicitResult:
    title = _("The MCP server '{server}' asks for your input. Give it?", server=server)
    is_form = isinstance(params, types.ElicitRequestFormParams)
    detail = f"{params.message}\n{getattr(params, 'url', '')}".strip()
    opening = Question(title, detail, (_("Yes"), _("No")), "approval" if is_form else "manual")
    answer = await ask(opening)
    if answer is None or interpret(opening, answer).picked != (YES,):
        return types.ElicitResult(action="decline" if answer else "cancel")
    if not isinstance(params, types.ElicitRequestFormParams):
        return types.ElicitResult(action="accept")
    form, content = params.requested_schema, {}
    try:
        for name, field in form.get("properties", {}).items():
            value = await _fill(name, field, name in form.get("required", ()), ask)
            if value is not None:
                content[name] = value
    except _UnansweredError:
        return types.ElicitResult(action="cancel")
    return types.ElicitResult(action="accept", content=content)


async def _fill(name: str, field: Mapping[str, Any], is_required: bool, ask: Ask) -> Any:
    choices, detail = _choices(field), field.get("description", "")
    is_list = field.get("type") == "array"
    for _try in range(_TRIES):
        question = Question(field.get("title", name), detail, tuple(choices), multiple=is_list)
        answer = await ask(question)
        if answer is None:
            break
        reading = interpret(question, answer)
        if not answer.text.strip() and (not is_required or "default" in field):
            return field.get("default")
        picked = [list(choices.values())[index] for index in reading.picked]
        try:
            convert = {"integer": int, "number": float}.get(field.get("type", ""), str)
            value = picked if is_list else picked[0] if picked else convert(reading.words)
            jsonschema.validate(value, field)
        except (ValueError, jsonschema.ValidationError) as error:
            detail = getattr(error, "message", None) or _("Give a number.")
        else:
            return value
    raise _UnansweredError


def _choices(field: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's label, with its value."""
    if field.get("type") == "boolean":
        return {_("Yes"): True, _("No"): False}
    field = field.get("items", field)
    if titled := field.get("oneOf") or field.get("anyOf"):
        return {option.get("title", option["const"]): option["const"] for option in titled}
    values = field.get("enum", ())
    return dict(zip(map(str, field.get("enumNames", values)), values, strict=False))
