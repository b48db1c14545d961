"""A scripted reply in the shapes of the Messages API."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from typing import Any

from agentkit.testing.script import Call, Reply, Thinking


def message_body(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    """A reply as a whole message, as it is sent when the request does not ask for a stream."""
    offered = [tool["name"] for tool in request.get("tools", ())]
    has_calls = any(isinstance(part, Call) for part in reply.parts)
    usual_stop = "tool_use" if has_calls else "end_turn"
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [_content_block(part, offered) for part in reply.parts],
        "stop_reason": reply.stop_reason or usual_stop,
        "stop_sequence": None,
        "usage": {
            "input_tokens": reply.input_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "output_tokens": reply.output_tokens,
        },
    }


def opening_events(message: dict[str, Any], chunk_size: int) -> Iterator[dict[str, Any]]:
    """The events that stream a message, up to the end of its last block's content."""
    opening: dict[str, Any] = {
        "content": [],
        "stop_reason": None,
        "usage": {**message["usage"], "output_tokens": 0},
    }
    yield {"type": "message_start", "message": {**message, **opening}}
    for index, block in enumerate(message["content"]):
        if index > 0:
            yield {"type": "content_block_stop", "index": index - 1}
        empty_block, deltas = _in_pieces(block, chunk_size)
        yield {"type": "content_block_start", "index": index, "content_block": empty_block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}


def closing_events(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The events that a broken stream never sends."""
    if message["content"]:
        yield {"type": "content_block_stop", "index": len(message["content"]) - 1}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": message["usage"]["output_tokens"]},
    }
    yield {"type": "message_stop"}


def signature(text: str, nonce: str) -> str:
    """What a thinking block with this text is signed with. The nonce tells like blocks apart."""
    return f"{nonce}.{hashlib.sha256(text.encode()).hexdigest()}"


def _in_pieces(
    block: dict[str, Any], chunk_size: int
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A content block as it starts, and the deltas that fill it."""
    match block:
        case {"type": "text", "text": str(text)}:
            deltas = []
            for start in range(0, len(text), chunk_size):
                deltas.append({"type": "text_delta", "text": text[start : start + chunk_size]})
            return {**block, "text": ""}, deltas
        case {"type": "thinking"}:
            return {**block, "thinking": "", "signature": ""}, [
                {"type": "thinking_delta", "thinking": block["thinking"]},
                {"type": "signature_delta", "signature": block["signature"]},
            ]
        case {"type": "tool_use"}:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            return {**block, "input": {}}, [delta]
    return block, []


def _content_block(part: str | Call | Thinking, offered: list[str]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Thinking):
        signed = signature(part.text, uuid.uuid4().hex)
        if part.is_redacted:
            return {"type": "redacted_thinking", "data": signed}
        return {"type": "thinking", "thinking": part.text, "signature": signed}
    return {
        "type": "tool_use",
        "id": part.id or f"toolu_{uuid.uuid4().hex[:24]}",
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
