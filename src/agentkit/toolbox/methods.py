"""Methods marked `@tool`, bound to their instance."""

import inspect
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from agentkit.asking import Answer, Question
from agentkit.errors import ToolError
from agentkit.spec.member import Member, declared_tools
from agentkit.spec.tools import Output, ToolMethod
from agentkit.threads import in_thread
from agentkit.toolbox.tool import Arguments, Tool


def tools_of(member: Member, server: str) -> Iterator[Tool]:
    return (_bind(method, member, server) for method in declared_tools(member))


def full_name(server: str, tool: str) -> str:
    """`mcp__server__tool`, in the characters that the model's API accepts."""
    server = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")
    return f"mcp__{server}__{re.sub(r'[^A-Za-z0-9_-]', '_', tool)}"[:128]


def invalid(error: ValidationError) -> ToolError:
    mistakes = error.errors(include_input=False, include_url=False)
    said = (f"{'.'.join(map(str, m['loc']))}: {m['msg']}".removeprefix(": ") for m in mistakes)
    return ToolError(f"Invalid arguments. {'; '.join(said)}")


def _bind(method: ToolMethod, member: Member, server: str) -> Tool:
    def parse(arguments: Arguments) -> dict[str, Any]:
        try:
            parsed = method.arguments.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            raise invalid(error) from None
        fields = method.arguments.model_fields
        return {str(field.alias): getattr(parsed, key) for key, field in fields.items()}

    def question(arguments: Arguments) -> Question:
        assert method.question
        return method.question(member, parse(arguments))

    async def run(arguments: Arguments, answer: Answer | None) -> Output:
        answers = {name: answer for name, hint in method.hints.items() if hint is Answer}
        call = partial(method.function, member, **parse(arguments), **answers)
        value = call() if inspect.iscoroutinefunction(method.function) else await in_thread(call)
        return Output(_as_text(await value if inspect.isawaitable(value) else value))

    return Tool(
        full_name(server, method.name),
        method.effect,
        run,
        method.description,
        method.schema,
        parse,
        question if method.question else None,
        method.label,
        method.preview,
        method.result_line,
    )


def _as_text(value: object) -> str:
    if value is None:
        return "Done."
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()
