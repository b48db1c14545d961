"""The SDK's messages, reduced to what the host acts on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import claude_agent_sdk as sdk

from agentkit.engine.contract import (
    BrokeOff,
    Compacted,
    Ended,
    Launch,
    Metered,
    Remark,
    ReplyEnded,
    Report,
    Retrying,
    Returned,
    Said,
    Thought,
)
from agentkit.engine.ending import ended_by
from agentkit.engine.names import Names
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _

# How the engine begins the messages in which it asks the model for the rest of a reply.
_ASKS_FOR_THE_REST = ("Output token limit hit", "Your response above was cut off")
_SYNTHETIC = "<synthetic>"


class Reader:
    """Turns one engine process's messages into reports."""

    def __init__(self, launch: Launch, names: Names) -> None:
        self._launch = launch
        self._has_begun = False
        self._names = names
        self._subagents: dict[str | None, str] = {}
        """Each subagent's name, by the id of the call that started it."""
        self.last_reply: str | None = None
        """The id under which the main agent's latest reply is stored."""
        self.is_awaiting_model = False
        """Whether the main agent has a request whose reply is not complete."""
        self._stream: Metered | None = None
        """The start of the latest reply that came in pieces."""
        self._is_stream_open = False
        self._answer = _Answer()
        self._engine_error: sdk.AssistantMessage | None = None
        """An error in the engine's own words. If the turn goes on, it has left something out."""
        self._provider_words = ""
        self._from_store: list[Report] = []
        self._subagent_requests: dict[str, Metered] = {}
        """This turn's, by id. Their replies are reported before their output has been counted."""

    def read(self, message: sdk.Message) -> Iterator[Report]:
        while self._from_store:
            yield self._from_store.pop(0)
        if isinstance(message, sdk.StreamEvent):
            if message.parent_tool_use_id is None:
                yield from self._stream_event(message.event)
        elif isinstance(message, sdk.AssistantMessage):
            if not message.error and message.model != _SYNTHETIC:
                yield from self._reply(message)
                yield from self._end_unless_streamed(message)
            elif message.error and message.parent_tool_use_id is None:
                self._engine_error = message
        elif isinstance(message, sdk.UserMessage):
            yield from self._to_model(message)
        elif isinstance(message, sdk.ResultMessage):
            yield self._ended(message)
        elif isinstance(message, sdk.SystemMessage):
            yield from self._system(message.data)

    def read_entry(self, entry: Mapping[str, Any]) -> None:
        """Note what the engine tells only its store."""
        match entry:
            case {"subtype": "api_error", "error": {"formatted": str(words)}}:
                self._provider_words = words
            case {"attachment": {"type": "thinking_stripped"}}:
                text = _("The model's earlier thinking was left out: its service refused it.")
                self._from_store.append(Remark(text, "info"))
            case {"message": {"id": str(id), "usage": dict(usage)}}:
                if request := self._subagent_requests.get(id):
                    self._from_store.append(replace(request, tokens=_tokens(usage)))

    def _system(self, data: Mapping[str, Any]) -> Iterator[Report]:
        match data:
            case {"subtype": "init"} if not self._has_begun:
                self._has_begun = True
                yield from _departures(self._launch, data)
            case {"subtype": "status", "status": "requesting"}:
                self.is_awaiting_model = True
                yield from self._broken_stream()
            case {"subtype": "compact_boundary", "compact_metadata": {"trigger": trigger}}:
                self._engine_error = None
                yield Compacted(is_automatic=trigger != "manual")
            case {"subtype": "api_retry", "attempt": attempt, "retry_delay_ms": delay}:
                self._is_stream_open = False
                words = self._provider_words if attempt > 1 else ""  # The store lags behind.
                yield Retrying(data.get("error_status"), attempt, delay / 1000, words)
            case {"content": str(text)} if text:  # Such as a change of model, or a refusal.
                yield Remark(text)

    def _broken_stream(self) -> Iterator[BrokeOff]:
        if self._is_stream_open:
            self._is_stream_open = False
            yield BrokeOff()

    def _stream_event(self, event: Mapping[str, Any]) -> Iterator[Report]:
        match event:
            case {"type": "message_start", "message": {"id": str(id), "usage": dict(usage)}}:
                yield from self._broken_stream()
                model = str(event["message"].get("model"))
                self._stream = Metered(id, model, _tokens(usage), None)
                self._is_stream_open = True
                yield self._stream
            case {"type": "message_delta"} if self._stream:
                self._is_stream_open = False
                self.is_awaiting_model = False
                yield replace(self._stream, tokens=_tokens(event.get("usage") or {}))
                yield ReplyEnded()
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                yield Said(text, None)

    def _reply(self, message: sdk.AssistantMessage) -> Iterator[Report]:
        """The reports for a whole reply, without the text and tokens that were streamed."""
        subagent = self._subagents.get(message.parent_tool_use_id)
        is_main = message.parent_tool_use_id is None
        was_streamed = self._was_streamed(message)
        if is_main and not was_streamed:  # The engine asked again, and this time for no stream.
            self.is_awaiting_model = False
            yield from self._broken_stream()
        if is_main:
            self.last_reply = message.uuid
            self._answer.add(message)
        if is_main and self._engine_error:
            yield Remark(_text_of(self._engine_error).removeprefix("API Error: "))
            self._engine_error = None
        if not was_streamed:
            tokens = _tokens(message.usage or {})
            request = Metered(str(message.message_id), message.model, tokens, subagent)
            if not is_main:
                self._subagent_requests[request.request] = request
            yield request
        for block in message.content:
            if isinstance(block, sdk.TextBlock):
                yield Said("" if was_streamed else block.text, subagent, is_end=True)
            elif isinstance(block, sdk.ThinkingBlock) and block.thinking.strip():
                yield Thought(block.thinking)
            elif isinstance(block, sdk.ToolUseBlock):
                yield self._call(block, subagent)

    def _end_unless_streamed(self, message: sdk.AssistantMessage) -> Iterator[ReplyEnded]:
        if message.parent_tool_use_id is None and not self._was_streamed(message):
            yield ReplyEnded()

    def _was_streamed(self, message: sdk.AssistantMessage) -> bool:
        return self._stream is not None and message.message_id == self._stream.request

    def _call(self, block: sdk.ToolUseBlock, subagent: str | None) -> Call:
        arguments = block.input if isinstance(block.input, dict) else {}
        if block.name == "Agent":
            self._subagents[block.id] = str(arguments.get("subagent_type"))
        return Call(block.id, block.name, self._names.for_host(block.name, arguments), subagent)

    def _to_model(self, message: sdk.UserMessage) -> Iterator[Returned]:
        for block in message.content:
            if isinstance(block, sdk.ToolResultBlock):
                text = _text(block.content)
                yield Returned(
                    block.tool_use_id, text, bool(block.is_error), _images(block.content)
                )
            elif isinstance(block, sdk.TextBlock) and message.parent_tool_use_id is None:
                self._answer.interject(block.text)

    def _ended(self, result: sdk.ResultMessage) -> Ended:
        ended = ended_by(result)
        if self._engine_error and str(self._engine_error.error) == "max_output_tokens":
            ended = replace(ended, reason="length", text=self._answer.beginning + self._answer.last)
        elif ended.reason == "done":
            ended = replace(ended, text=self._answer.beginning + ended.text)
        self._answer = _Answer()
        self._subagent_requests.clear()
        self._engine_error = None
        self._is_stream_open = False
        self.is_awaiting_model = False
        return replace(ended, data=self._names.result_for_host(ended.data))


class _Answer:
    """The text since the latest call. The engine's own result holds only the last reply of it."""

    def __init__(self) -> None:
        self.beginning = ""
        """The replies that were cut short, and that the model was asked to continue."""
        self.last = ""

    def add(self, message: sdk.AssistantMessage) -> None:
        if any(isinstance(block, sdk.ToolUseBlock) for block in message.content):
            self.beginning = ""
            self.last = ""
        elif text := _text_of(message):
            self.last = f"{self.last}\n\n{text}" if self.last else text

    def interject(self, engine_text: str) -> None:
        """The engine has spoken to the model. Unless that was for the rest, it answers anew."""
        if engine_text.startswith(_ASKS_FOR_THE_REST):
            self.beginning += self.last
        self.last = ""


def _departures(launch: Launch, init: Mapping[str, Any]) -> Iterator[Remark]:
    """Where the engine has not started as it was asked to."""
    asked = launch.setup.settings.model
    if asked.startswith("claude-") and not init["model"].startswith(asked):
        yield Remark(
            _("The engine uses {used} in place of {asked}.", used=init["model"], asked=asked)
        )
    offered = {*init["tools"], "Agent"}  # It lists that one by an older name.
    for tool in (*launch.engine_tools, *(definition.name for definition in launch.definitions)):
        if tool not in offered:
            yield Remark(
                _("The engine does not offer {tool} to this model.", tool=short_name(tool))
            )


def _tokens(usage: Mapping[str, Any]) -> dict[str, int]:
    """The token counts in a request's usage, without its other fields."""
    counts = {}
    for key, value in usage.items():
        if key.endswith("_tokens") and isinstance(value, int):
            counts[key] = value
    return counts


def _text_of(message: sdk.AssistantMessage) -> str:
    texts = [block.text for block in message.content if isinstance(block, sdk.TextBlock)]
    return "\n\n".join(texts)


def _text(content: str | list[dict[str, Any]] | None) -> str:
    """A tool result as plain text. A block that has none is shown by its type."""
    if isinstance(content, list):
        return "\n".join(block.get("text", f"({block.get('type')})") for block in content)
    return (content or "").removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")


def _images(content: str | list[dict[str, Any]] | None) -> tuple[tuple[str, str], ...]:
    if not isinstance(content, list):
        return ()
    images = []
    for part in content:
        source = part.get("source", {})
        if part.get("type") == "image" and source.get("type") == "base64":
            images.append((source["media_type"], source["data"]))
    return tuple(images)
