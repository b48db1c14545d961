"""The SDK's messages, reduced to what the host acts on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import claude_agent_sdk as sdk

from agentkit.engine.contract import Ended, EndReason, Metered, Report, Retrying, Returned, Said
from agentkit.events import Usage
from agentkit.gates.policy import Call

_INPUT_TOKEN_KEYS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Reader:
    """Turns one engine process's messages into reports."""

    def __init__(self) -> None:
        self._subagents: dict[str | None, str] = {}
        """Each subagent's name, by the id of the call that started it."""
        self._has_compacted = False
        self.last_reply: str | None = None
        """The id under which the main agent's latest reply is stored."""
        self._streaming = ""
        """The id of the message that is arriving in pieces."""

    def read(self, message: sdk.Message) -> Iterator[Report]:
        if isinstance(message, sdk.StreamEvent):
            if message.parent_tool_use_id is None:
                yield from self._stream_event(message.event)
        elif isinstance(message, sdk.AssistantMessage):
            if not message.error and message.model != "<synthetic>":
                yield from self._reply(message)
        elif isinstance(message, sdk.UserMessage):
            for block in message.content:
                if isinstance(block, sdk.ToolResultBlock):
                    yield Returned(block.tool_use_id, _text(block.content), bool(block.is_error))
        elif isinstance(message, sdk.ResultMessage):
            yield replace(_ended(message), has_compacted=self._has_compacted)
        elif isinstance(message, sdk.SystemMessage):
            yield from self._system(message)

    def _system(self, message: sdk.SystemMessage) -> Iterator[Report]:
        if message.subtype == "compact_boundary":
            self._has_compacted = True
        elif message.subtype == "api_retry":
            data = message.data
            yield Retrying(data.get("error_status"), data["attempt"], data["retry_delay_ms"] / 1000)

    def _stream_event(self, event: Mapping[str, Any]) -> Iterator[Report]:
        match event:
            case {"type": "message_start", "message": {"id": str(id), "usage": dict(usage)}}:
                self._streaming = id
                yield Metered(id, _tokens(usage), None)
            case {"type": "message_delta", "usage": dict(usage)}:
                yield Metered(self._streaming, _tokens(usage), None)
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                yield Said(text, None)

    def _reply(self, message: sdk.AssistantMessage) -> Iterator[Report]:
        """The reports for a whole reply, without the text and tokens that were streamed."""
        subagent = self._subagents.get(message.parent_tool_use_id)
        if message.parent_tool_use_id is None:
            self.last_reply = message.uuid
        was_streamed = message.message_id == self._streaming
        if not was_streamed:
            yield Metered(str(message.message_id), _tokens(message.usage or {}), subagent)
        for block in message.content:
            if isinstance(block, sdk.TextBlock):
                yield Said("" if was_streamed else block.text, subagent, is_end=True)
            elif isinstance(block, sdk.ToolUseBlock):
                arguments = block.input if isinstance(block.input, dict) else {}
                if block.name == "Agent":
                    self._subagents[block.id] = str(arguments.get("subagent_type"))
                yield Call(block.id, block.name, arguments, subagent)


def _ended(result: sdk.ResultMessage) -> Ended:
    models: list[Any] = list((result.model_usage or {}).values())
    context_windows = [model.get("contextWindow", 0) for model in models]
    return Ended(
        reason=_reason(result),
        text=result.result or "; ".join(result.errors or ()),
        data=result.structured_output,
        http_status=result.api_error_status,
        usage=_usage(result, models),
        is_cost_guessed=any(model.get("costBasis") == "unknown" for model in models),
        context_window=max(context_windows, default=None),
        denied=_denied_call_ids(result),
    )


def _reason(result: sdk.ResultMessage) -> EndReason:
    if result.subtype == "error_max_budget_usd":
        return "budget"
    if result.subtype == "error_max_turns":
        return "turns"
    # A failure of the model's service is reported with the subtype "success".
    if result.is_error and (result.subtype == "success" or result.terminal_reason == "api_error"):
        return "provider"
    if result.is_error or result.terminal_reason == "hook_stopped":
        return "failed"
    return "done"


def _usage(result: sdk.ResultMessage, models: list[Any]) -> Usage:
    """The cost, and the tokens of every model added up. Cached tokens count as input."""
    input_tokens = 0
    output_tokens = 0
    for model in models:
        input_tokens += sum(model.get(key, 0) for key in _INPUT_TOKEN_KEYS)
        output_tokens += model.get("outputTokens", 0)
    cost = result.total_cost_usd or 0
    return Usage(cost_usd=cost, input_tokens=input_tokens, output_tokens=output_tokens)


def _denied_call_ids(result: sdk.ResultMessage) -> list[str]:
    return [denial["tool_use_id"] for denial in result.permission_denials or ()]


def _tokens(usage: Mapping[str, Any]) -> dict[str, int]:
    """The token counts in a request's usage, without its other fields."""
    counts = {}
    for key, value in usage.items():
        if key.endswith("_tokens") and isinstance(value, int):
            counts[key] = value
    return counts


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """A tool result as plain text. A block that has none is shown by its type."""
    if isinstance(content, list):
        return "\n".join(block.get("text", f"({block.get('type')})") for block in content)
    return (content or "").removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")
