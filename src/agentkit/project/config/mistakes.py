"""Validation errors, reworded to name the file, the key and the nearest valid key."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agentkit.errors import nearest

Location = Sequence[str | int]


def explain(
    error: ValidationError, model: type[BaseModel], where: Callable[[Location], str]
) -> str:
    """One line for each mistake. Values are left out, since one may be a secret."""
    lines = []
    for mistake in error.errors(include_input=False, include_url=False):
        problem = _describe_mistake(mistake, model)
        lines.append(f"{where(mistake['loc'])}: {problem}")
    return "\n".join(lines)


def dotted(location: Location) -> str:
    """A location as a dotted key, without list indexes or pydantic's `[key]` marker."""
    return ".".join(part for part in location if isinstance(part, str) and part != "[key]")


def _describe_mistake(mistake: ErrorDetails, model: type[BaseModel]) -> str:
    kind = mistake["type"]
    if kind == "extra_forbidden":
        *table, key = mistake["loc"]
        return f"unknown key. {nearest(str(key), _keys_at(model, table))}"
    if kind == "missing":
        return "a value is needed."
    if kind == "tuple_type":
        return 'should be a list, such as ["a", "b"].'
    if kind in ("model_type", "dict_type"):
        return "should be a table."
    return mistake["msg"].removeprefix("Value error, ").removeprefix("Input ") + "."


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    """The valid keys of the table at a location."""
    for part in location:
        field = model.model_fields.get(str(part))
        if field is None:  # A list index, or a name that the user chose, such as a server's.
            continue
        model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    """The first model in a type annotation, such as `McpServer` in `dict[str, McpServer]`."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    for argument in get_args(annotation):
        if model := _model_in(argument):
            return model
    return None
