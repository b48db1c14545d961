"""Agents as the models of an OpenAI-compatible API. Each request is a run of its own."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import StreamingResponse

from agentkit.events import Result, Text, ToolCall, to_dict
from agentkit.serve.bodies import NewRun, RefusalError
from agentkit.serve.guard import error_fields, error_response
from agentkit.serve.pool import EventCursor, SessionPool
from agentkit.serve.routing import Endpoint
from agentkit.serve.turns import attended, parked_notice

_FAILURES = {"failed": 500, "provider_error": 502, "interrupted": 503}


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[dict[str, Any]] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(str(part.get("text", "")) for part in self.content).strip()
        return self.content or ""


class Completion(BaseModel):
    """Sampling settings and `tools` are accepted, and ignored: an agent has its own."""

    model: str
    messages: list[ChatMessage] = Field(min_length=1)
    stream: bool | None = False
    stream_options: dict[str, Any] | None = None
    response_format: dict[str, Any] | None = None
    n: Literal[1] | None = 1


class Completions:
    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool

    def endpoints(self) -> list[Endpoint]:
        return [
            Endpoint("GET", "/v1/models", self.models),
            Endpoint("POST", "/v1/chat/completions", self.complete, Completion),
        ]

    async def models(self, request: Request) -> Any:
        """The agents, as OpenAI's list of models."""
        shared = {"object": "model", "created": 0, "owned_by": "agentkit"}
        return {
            "object": "list",
            "data": [{"id": name, **shared} for name in sorted(self._pool.agents)],
        }

    async def complete(self, request: Request, body: Completion) -> Any:
        """Run an agent on a conversation, as OpenAI's chat completions."""
        if body.model not in self._pool.agents:
            return error_response(
                404, "No such agent is served. See /v1/models.", "model_not_found"
            )
        run = _as_run(body)
        run.settings = self._pool.never_waiting(body.model)
        cursor = await self._pool.start(run, keep=False)
        head = {"id": f"chatcmpl-{cursor.run}", "created": int(time.time()), "model": body.model}
        if body.stream:
            is_structured = bool(run.result_schema or self._pool.agents[body.model].output)
            chunks = self._chunks(cursor, head, body, is_structured=is_structured)
            return StreamingResponse(
                (f"data: {c}\n\n" async for c in chunks), media_type="text/event-stream"
            )
        result = await self._unless_abandoned(cursor, request)
        if result.status in _FAILURES:
            return error_response(_FAILURES[result.status], _failure(result), result.status)
        message = {"role": "assistant", "content": _content(result)}
        choice = {"index": 0, "message": message, "finish_reason": _finish_reason(result)}
        return {**head, "object": "chat.completion", "choices": [choice], **_accounts(result)}

    async def _unless_abandoned(self, cursor: EventCursor, request: Request) -> Result:
        async def stop_once_gone() -> None:
            await request.receive()  # With the body read, only the caller's leaving is to come.
            self._pool.release(cursor.run)

        leaving = asyncio.create_task(stop_once_gone())
        try:
            return [e async for e in attended(self._pool, cursor) if isinstance(e, Result)][-1]
        finally:
            leaving.cancel()

    async def _chunks(
        self, cursor: EventCursor, head: dict[str, Any], body: Completion, *, is_structured: bool
    ) -> AsyncIterator[str]:
        def chunk(delta: dict[str, str], finish_reason: str | None = None, **more: Any) -> str:
            choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
            return json.dumps(
                {**head, "object": "chat.completion.chunk", "choices": choices, **more}
            )

        gap, has_spoken = "", False
        async with aclosing(attended(self._pool, cursor)) as events:
            async for event in events:
                if event is None or event.type == "start":
                    yield chunk({"role": "assistant"} if event else {})
                elif isinstance(event, Text) and not (event.subagent or is_structured):
                    yield chunk({"content": gap + event.text})
                    gap, has_spoken = "", True
                elif isinstance(event, ToolCall):
                    gap = "\n\n" * has_spoken
        assert isinstance(event, Result)
        if event.status in _FAILURES:
            yield json.dumps(error_fields(_FAILURES[event.status], _failure(event), event.status))
            return
        if not (has_spoken and event.text):
            yield chunk({"content": "\n\n" * has_spoken + _content(event)})
        yield chunk({}, _finish_reason(event), agentkit=_accounts(event)["agentkit"])
        if (body.stream_options or {}).get("include_usage"):
            yield chunk({}, choices=[], **_accounts(event))
        yield "[DONE]"


def _as_run(body: Completion) -> NewRun:
    *earlier, last = body.messages
    if last.role != "user":
        raise RefusalError(400, "The last message must be the user's.")
    history = "\n".join(json.dumps({m.role: m.text}, ensure_ascii=False) for m in earlier)
    parts = (p for m in body.messages if isinstance(m.content, list) for p in m.content)
    try:
        form = body.response_format or {"type": "text"}
        schemas = {"text": None, "json_object": {"type": "object"}}
        return NewRun.model_validate(
            {
                "agent": body.model,
                "prompt": last.text,
                "piped": f"The conversation before that message:\n{history}" if earlier else "",
                "attachments": [_attachment(part) for part in parts if part["type"] != "text"],
                "result_schema": form["json_schema"]["schema"]
                if form["type"] == "json_schema"
                else schemas[form["type"]],
            }
        )
    except (KeyError, TypeError, ValueError):
        raise RefusalError(
            400,
            "Content must be text or data: images, and response_format needs its schema.",
        ) from None


def _attachment(part: dict[str, Any]) -> dict[str, str]:
    image = re.fullmatch(
        r"data:image/(png|jpeg|gif|webp);base64,(.*)", part["image_url"]["url"], re.DOTALL
    )
    if image is None:
        raise ValueError
    return {"name": f"image.{image[1]}", "content": image[2]}


def _content(result: Result) -> str:
    if result.status == "parked":
        return parked_notice(result)
    return result.text or _failure(result)


def _failure(result: Result) -> str:
    return f"The run {result.run} ended as {result.status}. {result.error or ''}".strip()


def _finish_reason(result: Result) -> str:
    return "length" if result.status == "limit" else "stop"


def _accounts(result: Result) -> dict[str, Any]:
    sent, received = result.usage.input_tokens, result.usage.output_tokens
    usage = {"prompt_tokens": sent, "completion_tokens": received, "total_tokens": sent + received}
    return {"usage": usage, "agentkit": to_dict(result, with_type=False)}
