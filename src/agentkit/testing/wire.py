"""A scripted reply in the shapes of the Messages API."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

from agentkit.testing.script import Call, Failure, Reply

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def error_body(failure: Failure) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(failure.status, "api_error")
    return {"type": "error", "error": {"type": kind, "message": failure.message}}


def message_body(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    """A reply as a whole message, as it is sent when the request does not ask for a stream."""
    offered = [tool["name"] for tool in request.get("tools", ())]
    has_calls = any(isinstance(part, Call) for part in reply.parts)
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [_content_block(part, offered) for part in reply.parts],
        "stop_reason": "tool_use" if has_calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def stream_events(message: dict[str, Any], chunk_size: int) -> Iterator[dict[str, Any]]:
    """A message as the server-sent events that stream it."""
    usage = message["usage"]
    opening: dict[str, Any] = {
        "content": [],
        "stop_reason": None,
        "usage": {**usage, "output_tokens": 0},
    }
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        yield from _block_events(index, block, chunk_size)
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": usage["output_tokens"]},
    }
    yield {"type": "message_stop"}


def _block_events(index: int, block: dict[str, Any], chunk_size: int) -> Iterator[dict[str, Any]]:
    """The events for one content block: it starts empty, and deltas fill it."""
    deltas = []
    if block["type"] == "text":
        empty_block = {**block, "text": ""}
        text = block["text"]
        for start in range(0, len(text), chunk_size):
            deltas.append({"type": "text_delta", "text": text[start : start + chunk_size]})
    else:
        empty_block = {**block, "input": {}}
        deltas.append({"type": "input_json_delta", "partial_json": json.dumps(block["input"])})
    yield {"type": "content_block_start", "index": index, "content_block": empty_block}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}


def _content_block(part: str | Call, offered: list[str]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {
        "type": "tool_use",
        "id": f"toolu_{uuid.uuid4().hex[:24]}",
        "name": _offered_name(part.tool, offered),
        "input": part.arguments,
    }


def _offered_name(tool: str, offered: list[str]) -> str:
    """The full name of a tool that a script calls by its short or its full name."""
    for full_name in offered:
        short_name = full_name.split("__", 2)[-1]
        if tool in (full_name, short_name):
            return full_name
    # A name that is not on offer goes out as written: real models invent tools too.
    return tool
