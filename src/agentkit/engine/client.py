"""Talking to an engine through the SDK's client."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from claude_agent_sdk import ClaudeSDKClient, Message

from agentkit.engine.contract import Ended, Host, Launch, Metered, Report, Retrying
from agentkit.engine.conversation import ConversationStore
from agentkit.engine.environment import stall_seconds
from agentkit.engine.hooks import Hooks
from agentkit.engine.models import KnownModel, known_models
from agentkit.engine.names import Names
from agentkit.engine.options import build_options
from agentkit.engine.process import EngineProcess
from agentkit.engine.reports import Reader
from agentkit.engine.transport import ProcessTransport
from agentkit.errors import EngineError

_MAX_UNREMARKED_SILENCE = 30


class Engine:
    """A connected engine. `host` returns the current turn's, for the hooks."""

    def __init__(self, launch: Launch, process: EngineProcess, host: Callable[[], Host]) -> None:
        self._process = process
        self._translator = process.translator
        self._host = host
        names = Names(launch)
        self._hooks = Hooks(launch, names, host, self.interrupt)
        self._reader = Reader(launch, names)
        self._store = ConversationStore(launch.folder, launch.scrub, self._reader.read_entry)
        options = build_options(launch, names, self._hooks, host, self._store, process.command.env)
        self._client = ClaudeSDKClient(options, ProcessTransport(process))
        self._silence_seconds = min(stall_seconds(launch.setup) / 2, _MAX_UNREMARKED_SILENCE)
        self._is_mid_turn = launch.replay is not None
        self.models: list[KnownModel] = []

    async def connect(self) -> None:
        """Tell the engine of its hooks, tools and subagents."""
        with self._process.explained("could not start"):
            await self._client.connect()
            self.models = known_models(await self._client.get_server_info() or {})

    async def send(self, content: Sequence[dict[str, Any]]) -> None:
        """Begin a turn with one user message."""

        async def messages() -> AsyncIterator[dict[str, Any]]:
            message = {"role": "user", "content": list(content)}
            yield {"type": "user", "message": message, "parent_tool_use_id": None}

        self._is_mid_turn = True
        with self._process.explained("stopped"):
            await self._client.query(messages())

    async def reports(self) -> AsyncIterator[Report]:
        """What happens in one turn, ending with `Ended`."""
        messages = self._client.receive_messages()
        while True:
            message = await self._next_message(messages)
            if self._store.fault:
                raise EngineError(f"The conversation could not be saved: {self._store.fault}")
            for report in self._reader.read(message):
                if not isinstance(report, Ended):
                    yield self._as_translated(report)
                    continue
                yield self._with_true_cause(report)
                self._is_mid_turn = False
                self._require_saved(report)
                return

    async def interrupt(self) -> None:
        with self._process.explained("stopped"):
            await self._client.interrupt()

    async def set_model(self, model: str) -> None:
        with self._process.explained(f"would not switch to {model}"):
            await self._client.set_model(model)

    async def close(self) -> None:
        """End the process and remove its files."""
        # Left to end a turn by itself, it would work on for seconds with no hook to scrub.
        if self._is_mid_turn:
            self._process.kill()
        try:
            with suppress(Exception):
                await self._client.disconnect()
        finally:
            await self._process.close()

    async def _next_message(self, messages: AsyncIterator[Message]) -> Message:
        """Wait for the engine. If it is the model that keeps it waiting, the host is told."""
        seconds = self._silence_seconds
        timer = None
        if self._reader.is_awaiting_model:
            loop = asyncio.get_running_loop()
            timer = loop.call_later(seconds, self._host().model_is_silent, seconds)
        try:
            with self._process.explained("stopped"):
                return await anext(messages)
        finally:
            if timer:
                timer.cancel()

    def _as_translated(self, report: Report) -> Report:
        """Correct a report by what the translator saw."""
        if self._translator is None:
            return report
        error = self._translator.last_error
        match report:
            case Metered():  # Of a subagent's reply, the engine has only the count at its start.
                final = self._translator.final_tokens.get(report.request)
                return replace(report, tokens=final or report.tokens)
            case Retrying() if error and report.status == error.status:
                return replace(report, status=error.servers_status, words=str(error))
        return report

    def _with_true_cause(self, ended: Ended) -> Ended:
        """Add what the hooks and the translator know of why a turn ended."""
        if self._hooks.has_seen_secret:
            return replace(ended, reason="holds_secret", text="")
        error = self._translator.last_error if self._translator else None
        if error and ended.reason == "provider" and ended.http_status == error.status:
            return replace(ended, text=str(error), http_status=error.servers_status)
        return ended

    def _require_saved(self, ended: Ended) -> None:
        """Raise if a finished turn's last reply never reached the store.

        The store gets only what the engine could first write to a file of its own.
        """
        last = self._reader.last_reply
        if ended.reason == "done" and last and last not in self._store.saved:
            raise EngineError(
                f"The conversation could not be saved. Is there room in {tempfile.gettempdir()}?"
            )
