"""Describes annotations and default values, with no word of the module that a class lives in."""

import ast
import dataclasses
import enum
import functools
import inspect
import sys
import types
import typing
from collections.abc import Mapping

from pydantic import BaseModel

from tests.release.compare import alternative, literal


def is_ours(kind):
    return kind.__module__.partition(".")[0] == "agentkit"


def our_modules():
    return [module for name, module in sys.modules.items() if name.partition(".")[0] == "agentkit"]


class TypeReader:
    """Turns annotations into the types that `compare` reads, and notes our classes among them."""

    def __init__(self):
        self.reached = []
        self._resolving = []

    def read(self, annotation, module):
        """`module` names where the annotation was written, in case it is quoted."""
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        if isinstance(annotation, str):
            return self._read_quoted(annotation, module)
        if type(annotation).__name__ == "TypeAliasType":
            return self.read(annotation.__value__, module)

        origin = typing.get_origin(annotation)
        arguments = typing.get_args(annotation)
        if origin in (typing.Annotated, typing.ClassVar, typing.Final):
            return self.read(arguments[0], module)
        if origin is typing.Literal:
            return [literal(value) for value in arguments]
        if origin in (typing.Union, types.UnionType):
            alternatives = []
            for argument in arguments:
                alternatives += self.read(argument, module)
            return alternatives
        return [self._read_one(origin or annotation, arguments, module)]

    def _read_one(self, kind, arguments, module):
        if kind is None or kind is types.NoneType:
            return alternative("None")
        if kind is inspect.Parameter.empty:
            return alternative("Any")
        if kind is ...:
            return alternative("...")
        if isinstance(kind, typing.TypeVar):
            return alternative("TypeVar", self.read(kind.__bound__ or typing.Any, module))

        if arguments and isinstance(arguments[0], list):  # Callable[[parameters], result]
            arguments = [*arguments[0], arguments[1]]
        described = [self.read(argument, module) for argument in arguments]
        if not (inspect.isclass(kind) and is_ours(kind)):
            return alternative(kind.__name__, *described)
        if kind not in self.reached:
            self.reached.append(kind)
        return alternative(kind.__name__, *described, is_ours=True)

    def _read_quoted(self, text, module):
        if text in self._resolving:
            return [alternative("itself")]
        # A quoted alias can be imported by a module that lacks the names within it.
        names = {}
        for holder in our_modules():
            if any(value is text for value in vars(holder).values()):
                names |= _names_in(holder)
        names |= _names_in(sys.modules[module])
        self._resolving.append(text)
        described = self.read(eval(text, names), module)
        self._resolving.pop()
        return described


@functools.cache
def _names_in(module):
    """A module's names as a type checker sees them."""
    names = dict(vars(module))
    if names.get("TYPE_CHECKING") is not None:
        for node in ast.parse(inspect.getsource(module)).body:
            if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
                exec(ast.unparse(node.body), names)
    for name, annotation in inspect.get_annotations(module).items():
        if annotation is typing.TypeAlias and isinstance(names[name], str):
            names[name] = typing.ForwardRef(names[name])  # Unlike a str, it can stand beside `|`.
    return names


def show_value(value):
    """A default as text, which stays the same when its class moves or gains a field."""
    if isinstance(value, enum.Enum):
        return show_value(value.value)
    if isinstance(value, float) and value.is_integer():
        return repr(int(value))
    if isinstance(value, Mapping):
        return repr({key: show_value(item) for key, item in value.items()})
    if inspect.isclass(value) or inspect.isroutine(value):
        return value.__name__
    if isinstance(value, BaseModel):
        return f"{type(value).__name__}({value.model_dump(exclude_defaults=True)})"
    if dataclasses.is_dataclass(value):
        given = {}
        for field in dataclasses.fields(value):
            shown = show_value(getattr(value, field.name))
            if shown != show_default(field):
                given[field.name] = shown
        return f"{type(value).__name__}({given})"
    if type(value).__repr__ is object.__repr__:
        return f"an instance of {type(value).__name__}"
    return repr(value)


def show_default(field):
    """The default of a dataclass's or a model's field, or None if it has none."""
    if callable(field.default_factory):
        first = show_value(field.default_factory())
        second = show_value(field.default_factory())
        if first != second:
            return "a new value each time"
        return first
    if field.default is dataclasses.MISSING:
        return None
    return show_value(field.default)
