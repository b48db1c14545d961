"""The steps that a scripted model plays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

StopReason: TypeAlias = Literal[
    "end_turn",
    "tool_use",
    "max_tokens",
    "stop_sequence",
    "pause_turn",
    "refusal",
    "model_context_window_exceeded",
    "schema_enforcement_failed",
]
StreamFault: TypeAlias = Literal["cut", "error", "stall"]


@dataclass(frozen=True)
class Call:
    """A tool call, with the script of the subagent that it starts, if any."""

    tool: str
    arguments: dict[str, Any]
    script: "Sequence[Step] | None" = None
    id: str | None = field(default=None, repr=False)
    """By default, a new one each time that it is played."""


@dataclass(frozen=True)
class Thinking:
    """A block of the model's thinking."""

    text: str
    is_redacted: bool


@dataclass(frozen=True)
class Reply:
    """One answer from the model."""

    parts: Sequence[str | Call | Thinking]
    input_tokens: int
    output_tokens: int
    delay: float
    chunk_size: int
    cached_tokens: int = 0
    stop_reason: StopReason | None = None
    fault: StreamFault | None = None


@dataclass(frozen=True)
class Failure:
    """An HTTP error from the model's service."""

    status: int
    message: str
    times: int | None


Step: TypeAlias = "str | Call | Reply | Failure | Callable[[dict[str, Any]], Step]"


def call(tool: str, /, **arguments: Any) -> Call:
    """Call a tool by its short or its full name."""
    return Call(tool, arguments)


def delegate(subagent: str, prompt: str, script: Sequence[Step]) -> Call:
    """Start a subagent, which then plays a script of its own."""
    arguments = {"subagent_type": subagent, "description": subagent, "prompt": prompt}
    return Call("Agent", arguments, script)


def thinking(text: str, *, redacted: bool = False) -> Thinking:
    """Think, as one part of a `reply`. The block is signed, or with `redacted` unreadable."""
    return Thinking(text, redacted)


def reply(
    *parts: str | Call | Thinking,
    input_tokens: int = 100,
    output_tokens: int = 20,
    delay: float = 0,
    chunk_size: int = 64,
    cached_tokens: int = 0,
    stop_reason: StopReason | None = None,
    fault: StreamFault | None = None,
) -> Reply:
    """Answer with several texts and calls at once, or with a chosen cost, pace or ending.

    The model waits `delay` seconds, then streams text in pieces of `chunk_size` characters.
    `cached_tokens` come on top of `input_tokens`. A `fault` strikes before the last part is
    complete: the connection is cut, the stream reports an error, or it stalls for good.
    """
    return Reply(
        parts, input_tokens, output_tokens, delay, chunk_size, cached_tokens, stop_reason, fault
    )


def failure(
    status: int, message: str = "Scripted failure.", *, times: int | None = None
) -> Failure:
    """Fail with an HTTP status, `times` times or else from here on."""
    return Failure(status, message, times)
