"""Methods marked `@tool`, bound to their instance."""

import inspect
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from pydantic import ValidationError
from pydantic_core import to_json

from agentkit.asking import Answer, Question
from agentkit.errors import ToolError
from agentkit.spec.member import Member, declared_tools
from agentkit.spec.tools import Output, Preview, ToolMethod, Wording
from agentkit.threads import in_thread
from agentkit.toolbox.tool import Arguments, Tool

_MAX_NAME_LENGTH = 128


def tools_of(member: Member, server: str) -> Iterator[Tool]:
    """The `@tool` methods of an agent or extension, as tools of the named server."""
    for method in declared_tools(member):
        yield _bind(method, member, server)


def full_name(server: str, tool: str) -> str:
    """`mcp__server__tool`, in the characters that the model's API accepts."""
    server = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")
    tool = re.sub(r"[^A-Za-z0-9_-]", "_", tool)
    return f"mcp__{server}__{tool}"[:_MAX_NAME_LENGTH]


def invalid(error: ValidationError) -> ToolError:
    """An error that tells the model what is wrong with its arguments, without their values."""
    problems = []
    for mistake in error.errors(include_input=False, include_url=False):
        location = ".".join(map(str, mistake["loc"]))
        problems.append(f"{location}: {mistake['msg']}".removeprefix(": "))
    return ToolError(f"Invalid arguments. {'; '.join(problems)}")


def _bind(method: ToolMethod, member: Member, server: str) -> Tool:
    """A tool that calls the method on `member`. A sync method runs in a thread."""

    def parse(arguments: Arguments) -> dict[str, Any]:
        """Validate the model's arguments, and return them by parameter name."""
        try:
            parsed = method.arguments.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            raise invalid(error) from None
        values = {}
        for field_name, field in method.arguments.model_fields.items():
            values[str(field.alias)] = getattr(parsed, field_name)
        return values

    def question(arguments: Arguments) -> Question:
        assert method.question
        return method.question(member, parse(arguments))

    async def run(arguments: Arguments, answer: Answer | None) -> Output:
        answers = {}
        for name, hint in method.hints.items():
            if hint is Answer:
                answers[name] = answer
        call = partial(method.function, member, **parse(arguments), **answers)
        if inspect.iscoroutinefunction(method.function):
            value = call()
        else:
            value = await in_thread(call)
        if inspect.isawaitable(value):
            value = await value
        return Output(_as_text(value))

    return Tool(
        name=full_name(server, method.name),
        effect=method.effect,
        run=run,
        description=method.description,
        schema=method.schema,
        validate=parse,
        question=question if method.question else None,
        label=method.label,
        preview=_bound_preview(method.preview, member),
        result_line=method.result_line,
    )


def _bound_preview(preview: Preview | None, member: Member) -> Wording | None:
    """Give `self` to a function that cannot be called with the arguments alone."""
    if callable(preview):
        try:
            inspect.signature(preview).bind({})
        except TypeError:
            return partial(cast("Callable[..., str]", preview), member)
        except ValueError:  # A built-in, such as `str`, may have no signature.
            pass
    return cast("Wording | None", preview)


def _as_text(value: object) -> str:
    """A method's return value, as the model gets it."""
    if value is None:
        return "Done."
    if isinstance(value, str):
        return value
    return to_json(value, fallback=str).decode()
