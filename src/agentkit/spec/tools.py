"""`@tool`: a method whose signature is its schema and its validation."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, TypeVar, get_args, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema

from agentkit.asking import Answer, Question
from agentkit.errors import PluginError, blaming, nearest

Effect = Literal["read", "write", "external", "destructive"]
Wording: TypeAlias = str | Callable[[Mapping[str, Any]], str]
"""A `str.format` template over a call's arguments, or a function of them."""
Preview: TypeAlias = Wording | Callable[[Any, Mapping[str, Any]], str]
"""The same, or a function of `self` and the arguments."""

_MARK = "_agentkit_tool"
_Method = TypeVar("_Method", bound=Callable[..., Any])


@dataclass(frozen=True)
class Output:
    """What the model gets back from a tool that the host runs."""

    text: str
    is_error: bool = False
    images: tuple[tuple[str, str], ...] = ()
    """Each as its media type and its bytes in base64."""


class Progress:
    """Lets a tool say how far it is. A parameter with this annotation receives one.

    Call it from any thread: `progress("Reading page 3")`, or `progress("Pages", 3, 10)`.
    """

    def __init__(self, report: Callable[[str], None] = lambda line: None) -> None:
        self._report = report

    def __call__(self, text: str, done: float | None = None, total: float | None = None) -> None:
        if done is None:
            self._report(str(text))
        elif total is None:
            self._report(f"{text} {done:,.10g}")
        else:
            self._report(f"{text} {done:,.10g}/{total:,.10g}")


@dataclass(frozen=True)
class ToolMethod:
    """A method marked `@tool`, with the options that the decorator was given."""

    function: Callable[..., Any]
    name: str
    effect: Effect
    label: Wording | None
    preview: Preview | None
    result_line: Callable[[str], str] | None
    question: Callable[[Any, Mapping[str, Any]], Question] | None
    timeout: float | None = None
    is_untrusted: bool = False

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or self.name.replace("_", " ")

    @cached_property
    def hints(self) -> dict[str, Any]:
        """The method's type hints, resolved when first needed."""
        with blaming(f"Reading the signature of the tool {self.function.__qualname__}"):
            return get_type_hints(self.function, include_extras=True)

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """The model of a call's arguments, each field aliased to its parameter."""
        # Aliases let a parameter be called `json` or `model_name`, as a field cannot.
        aliases = {}
        fields: dict[str, Any] = {}
        for index, parameter in enumerate(_parameters(self.function)):
            field_name = f"p{index}"
            aliases[field_name] = parameter.name
            hint = self.hints.get(parameter.name, Any)
            if hint is Answer or is_progress(hint):  # The host passes these, not the model.
                continue
            is_required = parameter.default is parameter.empty
            default = ... if is_required else parameter.default
            fields[field_name] = (hint, default)
        config = ConfigDict(extra="forbid", alias_generator=aliases.__getitem__)
        with blaming(f"Reading the signature of the tool {self.function.__qualname__}"):
            return create_model(self.name, __config__=config, **fields)

    @cached_property
    def schema(self) -> dict[str, Any]:
        return json_schema(self.arguments)


@overload
def tool(function: _Method, /) -> _Method: ...
@overload
def tool(
    *,
    effect: Effect = "external",
    name: str | None = None,
    label: Wording | None = None,
    preview: Preview | None = None,
    result_line: Callable[[str], str] | None = None,
    question: Callable[[Any, Mapping[str, Any]], Question] | None = None,
    timeout: float | None = None,
    untrusted: bool = False,
) -> Callable[[_Method], _Method]: ...
def tool(
    function: _Method | None = None,
    /,
    *,
    effect: Effect = "external",
    name: str | None = None,
    label: Wording | None = None,
    preview: Preview | None = None,
    result_line: Callable[[str], str] | None = None,
    question: Callable[[Any, Mapping[str, Any]], Question] | None = None,
    timeout: float | None = None,
    untrusted: bool = False,
) -> _Method | Callable[[_Method], _Method]:
    """Offer a method, sync or async, to the model. Its docstring is its description.

    Args:
        effect: What a call does to the world, which decides whether it runs, asks or is refused.
        name: The tool's name, if not the method's.
        label: The call in a person's words, such as `"Ordering {item}"`.
        preview: Shown above the real arguments when a person is asked to approve. A function
            that requires two parameters gets `self` first.
        result_line: Turns the result's text into one line for a person.
        question: Given `self` and the arguments, what to ask a person before the method runs.
            A parameter annotated `Answer` receives the reply.
        timeout: The seconds after which the model is told that the call failed. An async method
            is cancelled. A sync one cannot be stopped, and what it returns later is not used.
        untrusted: Whether its result is text that a stranger may have written.
    """

    def mark(method: _Method) -> _Method:
        declared = ToolMethod(
            function=method,
            name=name or method.__name__,
            effect=effect,
            label=label,
            preview=preview,
            result_line=result_line,
            question=question,
            timeout=timeout,
            is_untrusted=untrusted,
        )
        _check(declared)
        setattr(method, _MARK, declared)
        return method

    if function is None:
        return mark
    return mark(function)


def tool_of(member: object) -> ToolMethod | None:
    """The declaration on a class member, if it is a tool."""
    if not inspect.isfunction(member):
        return None
    return getattr(member, _MARK, None)


def is_progress(hint: object) -> bool:
    """Whether a parameter is annotated `Progress`, or `Progress | None`."""
    return hint in (Progress, Progress | None)


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    """A model's schema, without the titles that only repeat each name and cost tokens."""
    with blaming(f"Making a schema for {model.__name__}"):
        schema = model.model_json_schema(schema_generator=_Untitled)
    schema.pop("title", None)
    return schema


class _Untitled(GenerateJsonSchema):
    """A schema generator that gives fields no title."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """A method's parameters, without `self`."""
    return list(inspect.signature(function).parameters.values())[1:]


def _check(declared: ToolMethod) -> None:
    """Raise `PluginError` for a declaration that could not work as a tool."""
    where = f"The tool {declared.function.__qualname__}"
    if declared.effect not in get_args(Effect):
        hint = nearest(str(declared.effect), get_args(Effect))
        raise PluginError(f"{where} has the unknown effect '{declared.effect}'. {hint}")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", declared.name):
        raise PluginError(f"{where} needs a name of 1 to 64 letters, digits, _ or -.")
    if declared.question and declared.effect not in ("read", "write"):
        raise PluginError(f'{where} asks a question, so its effect must be "read" or "write".')
    timeout = declared.timeout
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise PluginError(f"{where} has the timeout {timeout!r}. Give seconds, above 0.")
    for parameter in _parameters(declared.function):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise PluginError(f"{where} takes '{parameter}'. Give each argument its own name.")
