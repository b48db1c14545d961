"""One engine process."""

import asyncio
import os
import signal
import tempfile
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from claude_agent_sdk import ClaudeSDKClient, Message

from agentkit.engine.contract import Ended, Host, Launch, Metered, Report, Retrying
from agentkit.engine.conversation import ConversationStore
from agentkit.engine.environment import stall_seconds, through_translator
from agentkit.engine.hooks import Hooks
from agentkit.engine.models import KnownModel, known_models
from agentkit.engine.names import Names
from agentkit.engine.options import build_options
from agentkit.engine.reports import Reader
from agentkit.errors import EngineError, describe
from agentkit.project.files.scratch import Scratch
from agentkit.threads import in_thread

if TYPE_CHECKING:
    from agentkit.translator.server import Translator

_MAX_UNREMARKED_SILENCE = 30


class Engine:
    """The SDK's client and its process. `host` returns the current turn's, for the hooks."""

    def __init__(self, launch: Launch, host: Callable[[], Host]) -> None:
        self._launch = launch
        self._host = host
        self._names = Names(launch)
        self._hooks = Hooks(launch, self._names, host, self.interrupt)
        self._reader = Reader(launch, self._names)
        self._store = ConversationStore(launch.folder, launch.scrub, self._reader.read_entry)
        self._client = ClaudeSDKClient()
        self._translator: Translator | None = None
        self._silence_seconds = min(stall_seconds(launch.setup) / 2, _MAX_UNREMARKED_SILENCE)
        self._stderr: deque[str] = deque(maxlen=10)
        self._scratch: Scratch | None = None
        self._is_mid_turn = launch.replay is not None
        self.info: dict[str, Any] = {}
        self.models: list[KnownModel] = []

    async def start(self) -> None:
        """Start it. If a parked call is to be replayed, the turn is under way when this returns."""
        with self._explained("could not start"):
            self._scratch = Scratch()
            options = build_options(
                self._launch, self._names, self._hooks, self._host, self._store, self._scratch.path
            )
            options.stderr = self._stderr.append
            if server := self._launch.setup.credentials.translated:
                from agentkit.translator.server import Translator  # Most runs never need it.

                translator = self._translator = Translator(server)
                options.env = through_translator(options.env, translator.url, translator.key)
            self._client.options = options
            await self._client.connect()
            self.info = await self._client.get_server_info() or {}
            self._scratch.watch(self.info["pid"])
            self.models = known_models(self.info)

    async def send(self, content: Sequence[dict[str, Any]]) -> None:
        """Begin a turn with one user message."""

        async def messages() -> AsyncIterator[dict[str, Any]]:
            message = {"role": "user", "content": list(content)}
            yield {"type": "user", "message": message, "parent_tool_use_id": None}

        self._is_mid_turn = True
        with self._explained("stopped"):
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
        with self._explained("stopped"):
            await self._client.interrupt()

    async def set_model(self, model: str) -> None:
        with self._explained(f"would not switch to {model}"):
            await self._client.set_model(model)

    async def close(self) -> None:
        """End the process and remove its files."""
        scratch = self._scratch
        if scratch is None:
            return
        self._scratch = None
        exited = False
        try:
            # Left to end a turn by itself, it would work on for seconds with no hook to scrub.
            if self._is_mid_turn and self.info:
                with suppress(ProcessLookupError):
                    os.kill(self.info["pid"], signal.SIGKILL)
            with suppress(BrokenPipeError):
                scratch.release()
            with suppress(Exception):
                await self._client.disconnect()
                exited = True
        finally:
            await asyncio.shield(self._clear_away(scratch, engine_exited=exited))

    async def _clear_away(self, scratch: Scratch, *, engine_exited: bool) -> None:
        if self._translator:
            await self._translator.close()
        await in_thread(lambda: scratch.remove(engine_exited=engine_exited))

    async def _next_message(self, messages: AsyncIterator[Message]) -> Message:
        """Wait for the engine. If it is the model that keeps it waiting, the host is told."""
        seconds = self._silence_seconds
        timer = None
        if self._reader.is_awaiting_model:
            loop = asyncio.get_running_loop()
            timer = loop.call_later(seconds, self._host().model_is_silent, seconds)
        try:
            with self._explained("stopped"):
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

    @contextmanager
    def _explained(self, what: str) -> Iterator[None]:
        """Turn any failure into an `EngineError`, with the engine's last lines of stderr."""
        try:
            yield
        except Exception as error:  # The SDK raises plain Exception too.
            stderr = "".join(f"\n{line}" for line in self._stderr)
            raise EngineError(f"The engine {what}: {describe(error)}{stderr}") from error
