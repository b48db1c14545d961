"""The SDK's way to an engine that the host has started."""

import json
from collections.abc import AsyncIterator
from typing import Any

from claude_agent_sdk import Transport

from agentkit.engine.process import EngineProcess


class ProcessTransport(Transport):
    """Carries the SDK's messages over a running process's pipes, one JSON object a line."""

    def __init__(self, process: EngineProcess) -> None:
        self._process = process

    async def connect(self) -> None:
        """Do nothing: it is running already."""

    def is_ready(self) -> bool:
        return True

    async def write(self, data: str) -> None:
        await self._process.write(data)

    async def read_messages(self) -> AsyncIterator[dict[str, Any]]:
        while line := await self._process.read_line():
            if line.startswith(b"{"):  # Any other is a line of its debugging.
                yield json.loads(line)

    async def end_input(self) -> None:
        self._process.end_input()

    async def close(self) -> None:
        await self._process.close()
