"""A request of the Messages API, as one of Chat Completions."""

import json
from collections.abc import Iterator
from typing import Any

from agentkit.messages_api import OWN_THINKING, blocks_of
from agentkit.translator.calls import server_id, server_name
from agentkit.translator.upstream import UpstreamError

Json = dict[str, Any]

_TOOL_CHOICES = {"any": "required", "none": "none"}


def chat_request(request: Json) -> Json:
    """Raises `UpstreamError` for a part that has no counterpart, so that none is left out."""
    chat: Json = {
        "model": request["model"],
        "messages": list(_messages(request)),
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    if request.get("tools"):
        chat["tools"] = [_tool(tool) for tool in request["tools"]]
        match request.get("tool_choice"):
            case {"type": "tool", "name": name}:
                chat["tool_choice"] = {"type": "function", "function": {"name": server_name(name)}}
            case {"type": kind} if kind in _TOOL_CHOICES:
                chat["tool_choice"] = _TOOL_CHOICES[kind]
    return chat


def _tool(tool: Json) -> Json:
    if "input_schema" not in tool:
        raise UpstreamError(400, f"Only Anthropic's own service can run {tool['name']}.")
    parameters = {"properties": {}, **tool["input_schema"]}  # OpenAI requires the key.
    function = {
        "name": server_name(tool["name"]),
        "description": tool.get("description", ""),
        "parameters": parameters,
    }
    return {"type": "function", "function": function}


def _messages(request: Json) -> Iterator[Json]:
    if system := _joined_text(blocks_of(request.get("system"))):
        yield {"role": "system", "content": system}
    for message in request["messages"]:
        blocks = blocks_of(message["content"])
        if message["role"] == "assistant":
            yield _assistant_message(blocks)
        else:
            yield from _user_messages(blocks)


def _assistant_message(blocks: list[Json]) -> Json:
    """Thinking goes back in the field that it came in. Another model's has no use here."""
    message: Json = {"role": "assistant", "content": _joined_text(blocks)}
    extra_content: Json = {}
    for block in blocks:
        match block:
            case {"type": "thinking", "signature": str(signed)} if signed.startswith(OWN_THINKING):
                field = signed.removeprefix(OWN_THINKING)
                message[field] = message.get(field, "") + block["thinking"]
            case {"type": "redacted_thinking", "data": str(data)} if data.startswith(OWN_THINKING):
                state = json.loads(data.removeprefix(OWN_THINKING))
                extra_content |= state["extra_content"]
                if state["reasoning_details"]:
                    message["reasoning_details"] = state["reasoning_details"]
            case {"type": "tool_use"}:
                call = _call(block, extra_content.get(block["id"]))
                message.setdefault("tool_calls", []).append(call)
    return message


def _call(block: Json, extra_content: Json | None) -> Json:
    arguments = json.dumps(block["input"], ensure_ascii=False)
    function = {"name": server_name(block["name"]), "arguments": arguments}
    call = {"id": server_id(block["id"]), "type": "function", "function": function}
    if extra_content:
        call["extra_content"] = extra_content
    return call


def _user_messages(blocks: list[Json]) -> Iterator[Json]:
    """A message for each tool result, and then one for the rest."""
    rest = []
    for block in blocks:
        if block["type"] != "tool_result":
            rest.append(block)
            continue
        content = blocks_of(block.get("content"))
        text = _joined_text(content)
        # A tool's message can hold only text.
        if media := [part for part in content if part["type"] != "text"]:
            text = f"{text}\n(The rest of this result follows in the next message.)".strip()
            rest += media
        if block.get("is_error"):
            text = f"Error: {text}"
        yield {"role": "tool", "tool_call_id": server_id(block["tool_use_id"]), "content": text}
    if any(block["type"] != "text" for block in rest):
        yield {"role": "user", "content": [_part(block) for block in rest]}
    elif rest:
        yield {"role": "user", "content": _joined_text(rest)}  # Not every server takes a list.


def _part(block: Json) -> Json:
    match block:
        case {"type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image", "source": {"type": "base64"} as source}:
            return {"type": "image_url", "image_url": {"url": _data_url(source)}}
        case {"type": "document", "source": {"type": "base64"} as source}:
            file = {"filename": "document.pdf", "file_data": _data_url(source)}
            return {"type": "file", "file": file}
    raise UpstreamError(400, f"Chat Completions has no place for a {block['type']} block.")


def _data_url(source: Json) -> str:
    return f"data:{source['media_type']};base64,{source['data']}"


def _joined_text(blocks: list[Json]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")
