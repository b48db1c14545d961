"""The chunks of a Chat Completions stream.

The `openai` package has types for these, but it is slow to import, does not check what it reads,
and lacks the fields that other servers add.
"""

from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from agentkit.translator.upstream import MAX_ERROR_BYTES, UpstreamError, error_from


class Function(BaseModel):
    """What a call fragment says of its tool."""

    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class CallFragment(BaseModel):
    """All or part of a tool call."""

    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: dict[str, Any] | None = None
    """Holds Gemini's signature."""


class Delta(BaseModel):
    """What one chunk adds to the reply."""

    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    """OpenRouter's signed or encrypted reasoning."""
    tool_calls: list[CallFragment] | None = None


class Choice(BaseModel):
    """A chunk's part of the reply. A server that does not stream gives it all, as `message`."""

    delta: Delta | None = Field(default=None, validation_alias=AliasChoices("delta", "message"))
    finish_reason: str | None = None
    error: Any = None


class PromptDetails(BaseModel):
    """How a request's tokens were read."""

    cached_tokens: int | None = Field(default=None, ge=0)


class ChatUsage(BaseModel):
    """A request's tokens. Unlike Anthropic's count, `prompt_tokens` includes the cached ones."""

    prompt_tokens: int | None = Field(default=None, ge=0)
    completion_tokens: int | None = Field(default=None, ge=0)
    total_tokens: int | None = Field(default=None, ge=0)
    prompt_tokens_details: PromptDetails | None = None


class Chunk(BaseModel):
    """One event of the stream."""

    choices: list[Choice] | None = None
    usage: ChatUsage | None = None
    error: Any = None


def parse_chunk(data: str | bytes) -> Chunk:
    """Raises `UpstreamError` for a chunk that is garbled, or that reports an error."""
    try:
        chunk = Chunk.model_validate_json(data)
    except ValidationError:
        start = data[:MAX_ERROR_BYTES]
        raise UpstreamError(502, f"The reply is not of Chat Completions: {start!r}") from None
    for part in (chunk, *(chunk.choices or ())):
        if part.error:
            raise error_from(_status_of(part.error), part.error)
    return chunk


def _status_of(error: Any) -> int:
    match error:
        case {"code": int(code)} if 400 <= code < 600:
            return code
    return 502
