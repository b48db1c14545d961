"""The engine as a process: starting it, its pipes, and ending it. This does not load the SDK."""

import asyncio
import os
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import date
from typing import TYPE_CHECKING, Self, cast

from agentkit.engine.command import Command, command_for
from agentkit.engine.contract import Launch
from agentkit.engine.environment import through_translator
from agentkit.errors import EngineError, describe
from agentkit.project.files.scratch import Scratch
from agentkit.threads import in_thread

if TYPE_CHECKING:
    from agentkit.translator.server import Translator

# One line may hold a large image or a PDF.
_MAX_LINE_BYTES = 256 * 2**20
_EXIT_SECONDS = 5


class EngineProcess:
    """One process, with its scratch folder and its translator. `close` ends all three."""

    def __init__(
        self,
        command: Command,
        process: asyncio.subprocess.Process,
        scratch: Scratch,
        translator: "Translator | None",
    ) -> None:
        self.command = command
        self.translator = translator
        self._process = process
        self._scratch = scratch
        self._started_on = date.today()
        self._stdin = cast("asyncio.StreamWriter", process.stdin)
        self._stdout = cast("asyncio.StreamReader", process.stdout)
        self._last_errors: deque[bytes] = deque(maxlen=10)
        self._reading_errors = asyncio.create_task(self._read_errors())
        self._closing: asyncio.Task[None] | None = None

    @classmethod
    async def start(cls, launch: Launch) -> Self:
        """Start one, without waiting for it to load. If that fails, nothing is left."""
        try:
            async with AsyncExitStack() as undoing:
                scratch = Scratch()
                undoing.callback(scratch.remove, engine_exited=True)
                command = command_for(launch, scratch.path)
                translator = _translator_for(command)
                if translator:
                    undoing.push_async_callback(translator.close)
                process = await _spawn(command, translator)
                scratch.watch(process.pid)
                undoing.pop_all()
        except (OSError, ValueError) as error:
            raise EngineError(f"The engine could not start: {describe(error)}") from error
        return cls(command, process, scratch, translator)

    def fits(self, launch: Launch) -> bool:
        """Whether it is alive, and just what starting `launch` now would give."""
        if self._process.returncode is not None:
            return False
        if self._started_on != date.today():  # It tells the model the date.
            return False
        if not all(path.exists() for path in self.command.files):  # /tmp may have been cleaned.
            return False
        return command_for(launch, self._scratch.path) == self.command

    async def write(self, text: str) -> None:
        """Send it some text. Raises if it is known to have died."""
        if self._process.returncode is not None:
            raise await self._failure()
        self._stdin.write(text.encode())
        with suppress(ConnectionError):  # It is dying, and `read_line` will say how.
            await self._stdin.drain()

    async def read_line(self) -> bytes:
        """Its next whole line, or nothing once it has exited well. Raises if it failed."""
        line = await self._stdout.readline()
        if line.endswith(b"\n"):
            return line
        if await self.wait() != 0:
            raise await self._failure()
        return b""

    async def wait(self) -> int:
        """Its exit code, once it has one."""
        return await self._process.wait()

    def end_input(self) -> None:
        """Close the host's end. The engine sees no end, since the watchdog holds another."""
        self._stdin.close()

    def kill(self) -> None:
        # Not `Process.kill`, which may reap the child before asyncio can.
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, signal.SIGKILL)

    async def close(self) -> None:
        """End it and remove its files, even if the caller is cancelled meanwhile."""
        if self._closing is None:
            self._closing = asyncio.create_task(self._clear_away())
        await asyncio.shield(self._closing)

    @contextmanager
    def explained(self, what: str) -> Iterator[None]:
        """Turn any failure into an `EngineError`, with the engine's last lines of stderr."""
        try:
            yield
        except Exception as error:  # The SDK raises plain Exception too.
            stderr = b"".join(self._last_errors).decode(errors="replace")
            raise EngineError(f"The engine {what}: {describe(error)}\n{stderr}".strip()) from error

    async def _failure(self) -> EngineError:
        await asyncio.wait([self._reading_errors], timeout=1)  # Its last words say why.
        return EngineError(f"its exit code was {self._process.returncode}")

    async def _read_errors(self) -> None:
        async for line in cast("asyncio.StreamReader", self._process.stderr):
            self._last_errors.append(line)

    async def _clear_away(self) -> None:
        """It has nothing to save: the conversation is in the run's folder by now."""
        try:
            self.kill()
            self.end_input()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._process.wait(), _EXIT_SECONDS)
            if self.translator:
                await self.translator.close()
        finally:
            has_exited = self._process.returncode is not None
            await in_thread(lambda: self._scratch.remove(engine_exited=has_exited))


def _translator_for(command: Command) -> "Translator | None":
    if command.translated is None:
        return None
    from agentkit.translator.server import Translator  # Most runs never need it.

    return Translator(command.translated)


async def _spawn(command: Command, translator: "Translator | None") -> asyncio.subprocess.Process:
    for path, text in command.files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    env = dict(command.env)
    if translator:
        env = through_translator(env, translator.url, translator.key)
    return await asyncio.create_subprocess_exec(
        *command.args,
        cwd=command.cwd,
        env=env,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        limit=_MAX_LINE_BYTES,
        start_new_session=True,  # Ctrl-C is for the host, which interrupts the turn itself.
    )
