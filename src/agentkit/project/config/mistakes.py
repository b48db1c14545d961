"""Validation errors, reworded to name the file, the key and the nearest valid key."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from agentkit.errors import nearest

Location = Sequence[str | int]


def explain(
    error: ValidationError, model: type[BaseModel], where: Callable[[Location], str]
) -> str:
    """One line for each mistake. Values are left out, since one may be a secret."""
    lines = []
    for mistake in error.errors(include_input=False, include_url=False):
        location = mistake["loc"]
        if mistake["type"] == "extra_forbidden":
            problem = f"unknown key. {nearest(str(location[-1]), _keys_at(model, location[:-1]))}"
        elif mistake["type"] == "missing":
            problem = "a value is needed."
        elif mistake["type"] == "tuple_type":
            problem = 'should be a list, such as ["a", "b"].'
        elif mistake["type"] in ("model_type", "dict_type"):
            problem = "should be a table."
        else:
            problem = mistake["msg"].removeprefix("Value error, ").removeprefix("Input ") + "."
        lines.append(f"{where(location)}: {problem}")
    return "\n".join(lines)


def dotted(location: Location) -> str:
    return ".".join(part for part in location if isinstance(part, str) and part != "[key]")


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        # Other parts are list indexes, or names that the user chose, such as a server's.
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
