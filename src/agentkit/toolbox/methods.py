"""Methods marked `@tool`, bound to their instance."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, cast

from pydantic import ValidationError

from agentkit.asking import Answer, Question
from agentkit.errors import ToolError
from agentkit.spec.member import Member, declared_tools
from agentkit.spec.results import as_output
from agentkit.spec.tools import Output, Preview, ToolMethod, Wording, is_progress
from agentkit.threads import in_thread
from agentkit.toolbox.progress import Report, progress_of_call, say_nothing
from agentkit.toolbox.tool import Arguments, Tool

_MAX_NAME_LENGTH = 128


def tools_of(member: Member, server: str, report: Report = say_nothing) -> Iterator[Tool]:
    """The `@tool` methods of an agent or extension, as tools of the named server.

    `report` gets their progress.
    """
    for method in declared_tools(member):
        yield _bind(method, member, server, report)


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


async def run_function(call: Callable[[], object], timeout: float | None = None) -> Output:
    """Call an author's function, in a thread if it is sync, and return what the model gets."""
    try:
        async with asyncio.timeout(timeout) as deadline:
            value = await value_of(call)
    except TimeoutError:
        if not deadline.expired():
            raise  # It is the function's own.
        raise ToolError(
            f"The tool did not finish in {timeout:g} seconds. It may or may not have taken effect."
        ) from None
    return as_output(value)


async def value_of(call: Callable[[], object]) -> object:
    """What an author's function returns, whether it is sync, async or a generator."""
    if inspect.iscoroutinefunction(call):
        value: object = call()
    else:
        value = await in_thread(call)
    if inspect.isawaitable(value):
        value = await value
    if inspect.isasyncgen(value):
        raise ToolError(
            "The tool did not run: it is async and yields. It must return its result, and can "
            "report on the way through a parameter annotated agentkit.Progress."
        )
    if inspect.isgenerator(value):  # Its body has yet to run, and may block.
        return await in_thread(partial(list, value))
    return value


def _bind(method: ToolMethod, member: Member, server: str, report: Report) -> Tool:
    """A tool that calls the method on `member`."""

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
        values = parse(arguments)
        with progress_of_call(method.name, report) as progress:
            for name, hint in method.hints.items():
                if hint is Answer:
                    values[name] = answer
                elif is_progress(hint):
                    values[name] = progress
            return await run_function(partial(method.function, member, **values), method.timeout)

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
        is_untrusted=method.is_untrusted,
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
