"""Running one program, and taking its output."""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

MAX_OUTPUT_BYTES = 8 * 2**20

_MAX_PIPE_BYTES = 2**20


async def capture(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], seconds: float, stop: asyncio.Event
) -> tuple[int | None, str]:
    """Run a program. Return its exit status, or None if it was stopped, and its output.

    It is over when the program exits. A child that it left running may hold the pipe for ever.
    """
    output = _Output()
    status = None
    try:
        process = await asyncio.create_subprocess_exec(
            *argv,
            cwd=cwd,
            env=env,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output.write_end,
            stderr=output.write_end,
            start_new_session=True,
        )
        endings = [asyncio.create_task(process.wait()), asyncio.create_task(stop.wait())]
        try:
            await asyncio.wait(endings, timeout=seconds, return_when="FIRST_COMPLETED")
            status = process.returncode
        finally:
            for ending in endings:
                ending.cancel()
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
    finally:
        output.close()
    return status, output.text()


class _Output:
    """A pipe that is read as it fills, and of which the first 8 MiB are kept."""

    def __init__(self) -> None:
        self._read_end, self.write_end = os.pipe()
        self._content = bytearray()
        os.set_blocking(self._read_end, False)
        asyncio.get_running_loop().add_reader(self._read_end, self._read)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._read_end)
        self._read()
        os.close(self._read_end)
        os.close(self.write_end)

    def text(self) -> str:
        content = self._content
        if len(content) > MAX_OUTPUT_BYTES:  # Cut at a line's end: half a secret is not scrubbed.
            last_line_start = content.rfind(b"\n") + 1
            content = content[:last_line_start] + b"(Output past 8 MiB was dropped.)"
        return content.decode(errors="replace")

    def _read(self) -> None:
        with suppress(BlockingIOError):
            chunk = os.read(self._read_end, _MAX_PIPE_BYTES)
            if len(self._content) <= MAX_OUTPUT_BYTES:
                self._content += chunk
