"""Agents as the models of an OpenAI-compatible API. Each request is a run of its own."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from agentkit.events import Result, Text, ToolCall, to_dict
from agentkit.serve.callers import caller_of
from agentkit.serve.chat_history import Completion, as_run
from agentkit.serve.guard import error_fields, error_response
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.responses import ChatCompletion, Model, Models
from agentkit.serve.routing import Endpoint
from agentkit.serve.turns import attended, parked_notice

_HTTP_STATUS_OF_FAILURE = {"failed": 500, "provider_error": 502, "interrupted": 503}


class Completions:
    """The handlers of OpenAI's routes. Their docstrings are in the OpenAPI description."""

    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("GET", "/v1/models", "read", self.models, Models),
            Endpoint("GET", "/v1/models/{agent}", "read", self.model, Model),
            Endpoint(
                "POST", "/v1/chat/completions", "run", self.complete, ChatCompletion, Completion
            ),
        ]

    async def models(self, request: Request) -> Any:
        """The agents, as OpenAI's list of models."""
        names = self._pool.agents_for(caller_of(request))
        return {"object": "list", "data": [_as_model(name) for name in names]}

    async def model(self, request: Request) -> Any:
        """One agent, as OpenAI's model."""
        name = request.path_params["agent"]
        caller_of(request).require_agent(name)
        return _as_model(name) if name in self._pool.agents else _no_such_model()

    async def complete(self, request: Request, body: Completion) -> Any:
        """Run an agent on a conversation, as OpenAI's chat completions."""
        caller_of(request).require_agent(body.model)
        if body.model not in self._pool.agents:
            return _no_such_model()
        run = as_run(body)
        run.settings = self._pool.never_waiting(body.model)
        cursor = await self._pool.start(run, keep=False)
        head = {"id": f"chatcmpl-{cursor.run}", "created": int(time.time()), "model": body.model}
        if body.stream:
            is_structured = bool(run.result_schema or self._pool.agents[body.model].output)
            chunks = self._chunks(cursor, head, body, is_structured=is_structured)
            lines = (f"data: {chunk}\n\n" async for chunk in chunks)
            return StreamingResponse(lines, media_type="text/event-stream")
        result = await self._wait_for_result(cursor, request)
        if result.status in _HTTP_STATUS_OF_FAILURE:
            http_status = _HTTP_STATUS_OF_FAILURE[result.status]
            return error_response(http_status, _failure(result), result.status)
        message = {"role": "assistant", "content": _content(result)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
        return {
            **head,
            "object": "chat.completion",
            "choices": [choice],
            **_usage_and_result(result),
        }

    async def _wait_for_result(self, cursor: EventCursor, request: Request) -> Result:
        """Wait for the turn's result. If the caller disconnects, the turn is stopped."""

        async def stop_once_gone() -> None:
            await request.receive()  # The body has been read, so this waits for the disconnect.
            self._pool.release(cursor.run)

        leaving = asyncio.create_task(stop_once_gone())
        try:
            async for event in attended(self._pool, cursor):
                if isinstance(event, Result):
                    result = event
        finally:
            leaving.cancel()
        return result

    async def _chunks(
        self, cursor: EventCursor, head: dict[str, Any], body: Completion, *, is_structured: bool
    ) -> AsyncIterator[str]:
        """The turn as OpenAI's streamed chunks. A structured result is sent whole, at the end."""

        def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> str:
            choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
            fields = {**head, "object": "chat.completion.chunk", "choices": choices, **more}
            return json.dumps(fields)

        gap = ""  # A blank line sets the text after a tool call apart from the text before it.
        has_spoken = False
        async with aclosing(attended(self._pool, cursor)) as events:
            async for event in events:
                if event is None:
                    yield chunk({})  # Keeps the connection alive.
                elif event.type == "start":
                    yield chunk({"role": "assistant"})
                elif isinstance(event, Text) and not (event.subagent or is_structured):
                    yield chunk({"content": gap + event.text})
                    gap = ""
                    has_spoken = True
                elif isinstance(event, ToolCall) and has_spoken:
                    gap = "\n\n"
        assert isinstance(event, Result)
        for last in _closing_chunks(event, body, chunk, has_spoken=has_spoken):
            yield last


def _as_model(agent: str) -> Model:
    return {"id": agent, "object": "model", "created": 0, "owned_by": "agentkit"}


def _no_such_model() -> Response:
    return error_response(404, "No such agent is served. See /v1/models.", "model_not_found")


def _closing_chunks(
    result: Result, body: Completion, chunk: Callable[..., str], *, has_spoken: bool
) -> Iterator[str]:
    """The end of a stream: an error, or else any text not yet sent and the finish reason."""
    if result.status in _HTTP_STATUS_OF_FAILURE:
        http_status = _HTTP_STATUS_OF_FAILURE[result.status]
        yield json.dumps(error_fields(http_status, _failure(result), result.status))
        return
    if not has_spoken:
        yield chunk({"content": _content(result)})
    elif not result.text:
        yield chunk({"content": "\n\n" + _content(result)})
    totals = _usage_and_result(result)
    yield chunk({}, _finish_reason(result), agentkit=totals["agentkit"])
    if body.stream_options and body.stream_options.get("include_usage"):
        yield chunk({}, choices=[], **totals)
    yield "[DONE]"


def _content(result: Result) -> str:
    if result.status == "parked":
        return parked_notice(result)
    return result.text or _failure(result)


def _failure(result: Result) -> str:
    return f"The run {result.run} ended as {result.status}. {result.error or ''}".strip()


def _finish_reason(result: Result) -> str:
    return "length" if result.status == "limit" else "stop"


def _usage_and_result(result: Result) -> dict[str, Any]:
    """The token counts in OpenAI's form, and the whole result under `agentkit`."""
    sent = result.usage.input_tokens
    received = result.usage.output_tokens
    usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    return {"usage": usage, "agentkit": to_dict(result, with_type=False)}
