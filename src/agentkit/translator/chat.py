"""Having a Chat Completions server answer a request of the Messages API."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import httpx2
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from agentkit.messages_api import encode_event
from agentkit.project.secrets.provider import OwnServer
from agentkit.translator.chunks import Chunk, parse_chunk
from agentkit.translator.reply import Event, ReplyTranslator, whole_message
from agentkit.translator.request import chat_request
from agentkit.translator.upstream import (
    MAX_REPLY_BYTES,
    Upstream,
    UpstreamError,
    broke_off,
    estimated_tokens,
    read_body,
)

_NEWER_LIMIT_KEY = "max_completion_tokens"


class ChatUpstream(Upstream):
    """Translates each request, always asks for a stream, and translates that back."""

    def __init__(self, server: OwnServer) -> None:
        super().__init__(server, "/chat/completions")
        # OpenAI's newer models refuse the older name, and many other servers know no other.
        self._limit_key = "max_tokens"

    async def answer(self, body: dict[str, Any], request: Request) -> Response:
        chat = chat_request(body)
        response = await self._send_chat(chat)
        tools = [tool["name"] for tool in body.get("tools", ())]
        reply = ReplyTranslator(body["model"], tools, estimated_tokens(chat))
        self.final_tokens[reply.id] = reply.tokens
        batches = translate_response(response, reply)
        if body.get("stream"):
            # Until the model has said something, a failure can still be an HTTP status.
            first = await anext(batches)
            return StreamingResponse(_encoded(first, batches), media_type="text/event-stream")
        events = []
        async for batch in batches:
            events += batch
        return Response(json.dumps(whole_message(events)), media_type="application/json")

    async def _send_chat(self, chat: dict[str, Any]) -> httpx2.Response:
        server = self._server
        headers = {}
        if server.api_key:
            headers["authorization"] = f"Bearer {server.api_key}"
        # The engine's own effort and limit suit Anthropic's models, so only the user's are sent.
        chosen: dict[str, Any] = {}
        if server.effort:
            chosen["reasoning_effort"] = server.effort
        if server.max_output_tokens:
            chosen[self._limit_key] = server.max_output_tokens
        try:
            return await self._send(chat | chosen, headers)
        except UpstreamError as error:
            if "max_tokens" not in chosen or f"'{_NEWER_LIMIT_KEY}' instead" not in error.words:
                raise
        self._limit_key = _NEWER_LIMIT_KEY
        return await self._send_chat(chat)


async def translate_response(
    response: httpx2.Response, reply: ReplyTranslator
) -> AsyncGenerator[list[Event]]:
    """The events that each chunk of a response makes. Raises `UpstreamError` if it is not whole."""
    try:
        async for chunk in _chunks(response):
            if events := reply.feed(chunk):
                yield events
    except httpx2.HTTPError as error:
        if not reply.has_finish_reason:  # After that, only the usage can be lost.
            raise broke_off(error) from None
    finally:
        await response.aclose()
    yield reply.finish()


async def _chunks(response: httpx2.Response) -> AsyncIterator[Chunk]:
    if "text/event-stream" not in response.headers.get("content-type", "").lower():
        yield parse_chunk(await read_body(response, MAX_REPLY_BYTES))  # It does not stream.
        return
    response.encoding = "utf-8"  # A stream of events always is, whatever its header says.
    async for event in httpx2.EventSource(response, max_event_size=MAX_REPLY_BYTES):
        data = event.data.strip()
        if data == "[DONE]":
            return
        if response.num_bytes_downloaded > 4 * MAX_REPLY_BYTES:
            raise UpstreamError(502, "The reply is over 256 MiB. Set provider.max_output_tokens.")
        if data:
            yield parse_chunk(data)


async def _encoded(first: list[Event], rest: AsyncGenerator[list[Event]]) -> AsyncIterator[bytes]:
    async with aclosing(rest):
        yield b"".join(map(encode_event, first))
        try:
            async for batch in rest:
                yield b"".join(map(encode_event, batch))
        except UpstreamError as error:
            yield encode_event(error.as_event())
