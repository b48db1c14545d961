"""A session's turns, requests and calls as spans.

The `gen_ai.*` names follow OpenTelemetry's conventions. Those are not yet stable, so they are
written as strings.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from agentkit.events import Event, Question, Result, Start, ToolCall, ToolResult, Usage
from agentkit.tracing.exporting import callers_context, close_provider, open_provider
from agentkit.tracing.tracer import Request, Tracer

_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_MAX_CONTENT_LENGTH = 16_000
_FAILURES = ("failed", "provider_error", "limit")


@dataclass
class _OpenRequest:
    """A request whose tokens may yet be corrected."""

    span: Span
    subagent: str | None
    ended: int
    """When its reply was last heard of, in nanoseconds."""


class SpanTracer(Tracer):
    """Makes a span `invoke_agent` for each turn, with `chat` and `execute_tool` spans in it."""

    def __init__(self, env: Mapping[str, str], usage_so_far: Usage) -> None:
        self._env = env
        self._provider = open_provider(env)
        self._tracer = self._provider.get_tracer("agentkit")
        self._has_content = env.get(_CAPTURE, "").strip().lower() == "true"
        self._usage_before = usage_so_far
        self._turn: Span | None = None
        self._requests: dict[str, _OpenRequest] = {}
        self._calls: dict[str, Span] = {}
        self._subagents: dict[str | None, Span] = {}
        """The call that last started each subagent."""
        self._idle_since: dict[str | None, int] = {}
        """When each agent last got something to answer. The engine does not time its requests."""

    def event(self, event: Event) -> None:
        match event:
            case Start():
                self._begin_turn(event)
            case ToolCall():
                self._begin_call(event)
            case ToolResult():
                self._end_call(event)
            case Question() if self._turn:
                self._turn.add_event("question", {"agentkit.question.kind": event.kind})
            case Result():
                self._end_turn(event)

    def prompt(self, text: str) -> None:
        if self._turn:
            self._set_content(self._turn, "gen_ai.input.messages", _messages("user", text))

    def sending(self) -> None:
        self._idle_since[None] = time.time_ns()

    def request(self, request: Request) -> None:
        if request.id not in self._requests:
            self._begin_request(request)
        current = self._requests[request.id]
        _set_usage(current.span, request.usage)
        if request.subagent is None:  # A subagent's tokens are corrected after its reply has ended.
            current.ended = time.time_ns()

    def verdict(self, call_id: str, verdict: str) -> None:
        if span := self._calls.get(call_id):
            span.set_attribute("agentkit.verdict", verdict)

    async def close(self) -> None:
        self._end_the_rest()
        await close_provider(self._provider)

    def _begin_turn(self, start: Start) -> None:
        self._end_the_rest()
        self._turn = self._start_span(
            "invoke_agent",
            start.agent,
            {
                "gen_ai.agent.name": start.agent,
                "gen_ai.conversation.id": start.run,
                "gen_ai.request.model": start.model,
                "agentkit.mode": start.mode,
            },
        )

    def _end_turn(self, result: Result) -> None:
        turn = self._turn
        assert turn
        _set_usage(turn, _minus(result.usage, self._usage_before))
        self._usage_before = result.usage
        turn.set_attribute("agentkit.status", result.status)
        if result.status in _FAILURES:
            turn.set_attribute("error.type", result.status)
            turn.set_status(StatusCode.ERROR, result.error if self._has_content else None)
        if result.text:
            self._set_content(turn, "gen_ai.output.messages", _messages("assistant", result.text))
        self._end_the_rest()

    def _begin_request(self, request: Request) -> None:
        if request.subagent is None:
            self._end_requests(including_subagents=False)
        span = self._start_span(
            "chat",
            request.model,
            {"gen_ai.request.model": request.model, "gen_ai.response.id": request.id},
            subagent=request.subagent,
            start_time=self._idle_since.pop(request.subagent, None),
        )
        self._requests[request.id] = _OpenRequest(span, request.subagent, time.time_ns())

    def _begin_call(self, call: ToolCall) -> None:
        """A call is announced a second time if a person changes its arguments."""
        if call.id not in self._calls:
            attributes = {"gen_ai.tool.name": call.tool, "gen_ai.tool.call.id": call.id}
            self._calls[call.id] = self._start_span(
                "execute_tool", call.tool, attributes, subagent=call.subagent
            )
        span = self._calls[call.id]
        self._set_content(
            span, "gen_ai.tool.call.arguments", _shortened(json.dumps(call.arguments))
        )
        if call.tool == "Agent":
            subagent = str(call.arguments.get("subagent_type"))
            self._subagents[subagent] = span
            self._idle_since[subagent] = time.time_ns()

    def _end_call(self, result: ToolResult) -> None:
        self._idle_since[result.subagent] = time.time_ns()
        span = self._calls.pop(result.id, None)
        if span is None:
            return
        span.set_attribute("agentkit.status", result.status)
        if result.status == "error":
            span.set_attribute("error.type", "tool_error")
            span.set_status(StatusCode.ERROR)
        self._set_content(span, "gen_ai.tool.call.result", _shortened(result.text))
        span.end()

    def _end_requests(self, *, including_subagents: bool) -> None:
        for id, request in list(self._requests.items()):
            if including_subagents or request.subagent is None:
                request.span.end(request.ended)
                del self._requests[id]

    def _end_the_rest(self) -> None:
        """End every open span. A call that parked has no result, and nor has one cut off."""
        self._end_requests(including_subagents=True)
        for span in self._calls.values():
            span.end()
        self._calls.clear()
        self._subagents.clear()
        if self._turn:
            self._turn.end()
        self._turn = None

    def _start_span(
        self,
        operation: str,
        subject: str,
        attributes: Mapping[str, Any],
        *,
        subagent: str | None = None,
        start_time: int | None = None,
    ) -> Span:
        parent = self._subagents.get(subagent, self._turn)
        return self._tracer.start_span(
            f"{operation} {subject}",
            context=trace.set_span_in_context(parent) if parent else callers_context(self._env),
            kind=SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            attributes={"gen_ai.operation.name": operation, **attributes},
            start_time=start_time,
        )

    def _set_content(self, span: Span, name: str, text: str) -> None:
        if self._has_content:
            span.set_attribute(name, text)


def _set_usage(span: Span, usage: Usage) -> None:
    span.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
    span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)
    span.set_attribute("agentkit.cost_usd", usage.cost_usd)


def _minus(usage: Usage, earlier: Usage) -> Usage:
    return Usage(
        cost_usd=round(usage.cost_usd - earlier.cost_usd, 8),
        input_tokens=usage.input_tokens - earlier.input_tokens,
        output_tokens=usage.output_tokens - earlier.output_tokens,
    )


def _messages(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": _shortened(text)}]}])


def _shortened(text: str) -> str:
    if len(text) <= _MAX_CONTENT_LENGTH:
        return text
    return f"{text[:_MAX_CONTENT_LENGTH]}…"
