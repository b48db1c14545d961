"""A Chat Completions stream, as the events of a Messages stream.

Text is passed on as it comes. Calls are held back until the reply has finished, because the engine
runs each one the moment that it is complete.
"""

import json
import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from agentkit.messages_api import OWN_THINKING
from agentkit.translator.calls import (
    CallCollector,
    PendingCall,
    engine_id,
    parsed_arguments,
    server_name,
)
from agentkit.translator.chunks import ChatUsage, Chunk, Delta
from agentkit.translator.upstream import UpstreamError, estimated_tokens

Event = dict[str, Any]

_STOP_REASONS = {
    "stop": "end_turn",
    "eos": "end_turn",
    "eos_token": "end_turn",
    "stop_sequence": "end_turn",
    "tool_calls": "tool_use",
    "function_call": "tool_use",
    "length": "max_tokens",
    "model_length": "max_tokens",
    "content_filter": "refusal",
}
_DETAIL_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ReplyTranslator:
    """Translates one reply. `prompt_tokens` stands in if the server reports no usage."""

    def __init__(self, model: str, tools: Sequence[str], prompt_tokens: int) -> None:
        self.id = f"msg_{secrets.token_hex(12)}"
        self.tokens: dict[str, int] = {}
        """Empty until the reply has finished."""
        self._model = model
        self._tools = {server_name(tool): tool for tool in tools}
        self._estimate = prompt_tokens
        self._collector = CallCollector(self._tools)
        self._events: list[Event] = []
        """Those that have yet to be returned."""
        self._has_started = False
        self._blocks = 0
        self._open_block: str | None = None
        self._blank = ""
        """White space that may be all the text there is. The API allows no such block."""
        self._said: list[str] = []
        self._reasoning_field = ""
        self._reasoning_details: list[dict[str, Any]] = []
        self._is_refusal = False
        self._finish_reason: str | None = None
        self._usage: ChatUsage | None = None

    @property
    def has_finish_reason(self) -> bool:
        return self._finish_reason is not None

    def feed(self, chunk: Chunk) -> list[Event]:
        """The events that a chunk makes. There are none until the model has said something."""
        self._usage = chunk.usage or self._usage
        for choice in chunk.choices or ():
            if choice.delta:
                self._add(choice.delta)
            self._finish_reason = choice.finish_reason or self._finish_reason
        if not self._events and (self._has_started or self._collector.calls):
            self._emit({"type": "ping"})  # Or the engine would take a long call for a stall.
        return self._take_events()

    def finish(self) -> list[Event]:
        """The last events. Raises `UpstreamError` unless the server said that it had finished."""
        stop_reason = self._stop_reason()
        calls = self._collector.calls
        self._close_block()
        if stop_reason == "tool_use":
            self._add_calls(calls)
        delta = {"stop_reason": stop_reason, "stop_sequence": None}
        self.tokens.update(self._count_tokens())
        self._emit({"type": "message_delta", "delta": delta, "usage": self.tokens})
        self._emit({"type": "message_stop"})
        return self._take_events()

    def _add(self, delta: Delta) -> None:
        if reasoning := delta.reasoning_content or delta.reasoning:
            self._reasoning_field = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._said.append(reasoning)
            self._continue_block({"type": "thinking", "thinking": "", "signature": ""})
            self._emit_delta({"type": "thinking_delta", "thinking": reasoning})
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        if delta.refusal:
            self._is_refusal = True
        if text := (delta.content or "") + (delta.refusal or ""):
            self._add_text(text)
        for fragment in delta.tool_calls or ():
            self._collector.add(fragment)

    def _add_text(self, text: str) -> None:
        self._said.append(text)
        if self._open_block != "text" and text.isspace():
            self._blank += text
            return
        self._continue_block({"type": "text", "text": ""})
        self._emit_delta({"type": "text_delta", "text": self._blank + text})
        self._blank = ""

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Keep a piece of OpenRouter's reasoning, joined to the last if it continues that."""
        last = self._reasoning_details[-1] if self._reasoning_details else {}
        is_continued = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        field = _DETAIL_FIELDS.get(str(detail.get("type")))
        if not (last and is_continued and field):
            self._reasoning_details.append(dict(detail))
            return
        text = f"{last.get(field) or ''}{detail.get(field) or ''}"
        last.update({key: value for key, value in detail.items() if value})
        last[field] = text

    def _stop_reason(self) -> str:
        if self._finish_reason is None:
            raise UpstreamError(502, "The reply broke off before the model had finished.")
        reason = _STOP_REASONS.get(self._finish_reason.lower())
        if reason is None:
            raise UpstreamError(502, f"The reply ended with the reason {self._finish_reason!r}.")
        if self._is_refusal:
            return "refusal"
        if reason in ("max_tokens", "refusal"):  # The last call may be cut short, so none is run.
            return reason
        calls = self._collector.calls
        if not all(call.name for call in calls) or (reason == "tool_use" and not calls):
            raise UpstreamError(502, "The reply has a tool call that names no tool.")
        return "tool_use" if calls else "end_turn"  # Many servers end a call with `stop`.

    def _add_calls(self, calls: list[PendingCall]) -> None:
        ids = []
        taken = set()
        for call in calls:
            ids.append(engine_id("" if call.id in taken else call.id))
            taken.add(call.id)
        self._add_state(dict(zip(ids, calls, strict=True)))
        for id, call in zip(ids, calls, strict=True):
            name = self._tools.get(call.name, call.name)
            self._continue_block({"type": "tool_use", "id": id, "name": name, "input": {}})
            # Arguments that are not JSON go on as they are: the engine tells the model so.
            arguments = call.arguments.strip() or "{}"
            self._emit_delta({"type": "input_json_delta", "partial_json": arguments})
            self._close_block()

    def _add_state(self, calls: dict[str, PendingCall]) -> None:
        """Put what the server wants back into the conversation, where it outlives this process."""
        extra_content = {id: call.extra_content for id, call in calls.items() if call.extra_content}
        if extra_content or self._reasoning_details:
            state = {"extra_content": extra_content, "reasoning_details": self._reasoning_details}
            data = OWN_THINKING + json.dumps(state)
            self._continue_block({"type": "redacted_thinking", "data": data})
            self._close_block()

    def _count_tokens(self) -> dict[str, int]:
        usage = self._usage
        if usage is None or not usage.prompt_tokens:
            arguments = [call.arguments for call in self._collector.calls]
            output = estimated_tokens("".join([*self._said, *arguments]))
            return {"input_tokens": self._estimate, "output_tokens": output}
        details = usage.prompt_tokens_details
        cached = min(details.cached_tokens or 0, usage.prompt_tokens) if details else 0
        # Gemini counts its reasoning only in the total.
        beyond_prompt = (usage.total_tokens or 0) - usage.prompt_tokens
        return {
            "input_tokens": usage.prompt_tokens - cached,
            "cache_read_input_tokens": cached,
            "output_tokens": max(usage.completion_tokens or 0, beyond_prompt),
        }

    def _continue_block(self, empty_block: dict[str, Any]) -> None:
        """Start this block, unless one of its type is open."""
        if self._open_block == empty_block["type"]:
            return
        self._close_block()
        self._open_block = empty_block["type"]
        index = self._blocks
        self._emit({"type": "content_block_start", "index": index, "content_block": empty_block})

    def _close_block(self) -> None:
        if self._open_block == "thinking":
            signature = OWN_THINKING + self._reasoning_field
            self._emit_delta({"type": "signature_delta", "signature": signature})
        if self._open_block:
            self._emit({"type": "content_block_stop", "index": self._blocks})
            self._blocks += 1
        self._open_block = None

    def _emit_delta(self, delta: dict[str, Any]) -> None:
        self._emit({"type": "content_block_delta", "index": self._blocks, "delta": delta})

    def _emit(self, event: Event) -> None:
        if not self._has_started:
            self._has_started = True
            self._events.append({"type": "message_start", "message": self._empty_message()})
        self._events.append(event)

    def _empty_message(self) -> dict[str, Any]:
        """Its usage is an estimate, which is all that a run has if it is killed mid-reply."""
        return {
            "id": self.id,
            "type": "message",
            "role": "assistant",
            "model": self._model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": {"input_tokens": self._estimate, "output_tokens": 0},
        }

    def _take_events(self) -> list[Event]:
        events = self._events
        self._events = []
        return events


def whole_message(events: Iterable[Event]) -> dict[str, Any]:
    """A finished stream as one message, for a request that did not ask for a stream."""
    message: dict[str, Any] = {}
    pieces: dict[str, list[str]] = {}
    for event in events:
        match event:
            case {"type": "message_start"}:
                message = {**event["message"], "content": []}
            case {"type": "content_block_start"}:
                message["content"].append(dict(event["content_block"]))
                pieces = {}
            case {"type": "content_block_delta"}:
                (key,) = event["delta"].keys() - {"type"}
                pieces.setdefault(key, []).append(event["delta"][key])
            case {"type": "content_block_stop"}:
                _fill(message["content"][-1], pieces)
            case {"type": "message_delta"}:
                message |= {**event["delta"], "usage": event["usage"]}
    return message


def _fill(block: dict[str, Any], pieces: dict[str, list[str]]) -> None:
    for key, texts in pieces.items():
        block[key] = "".join(texts)
    if block["type"] != "tool_use":
        return
    block["input"] = parsed_arguments(block.pop("partial_json"))
    if block["input"] is None:
        raise UpstreamError(502, f"The arguments for {block['name']} are not JSON for an object.")
