"""Keeping stdin and stdout for the protocol alone."""

import asyncio
import os
import stat
import sys
from dataclasses import dataclass
from typing import BinaryIO

from agentkit import UsageError

_STDIN = 0
_STDOUT = 1
_STDERR = 2


@dataclass(frozen=True)
class Pipes:
    """The two ends of the connection to the editor. No child process inherits them."""

    incoming: BinaryIO
    outgoing: BinaryIO

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        loop = asyncio.get_running_loop()
        reader = asyncio.StreamReader()
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), self.incoming)
        # This protocol reads nothing. It is the public one that lets a writer wait for room.
        flow_control = asyncio.StreamReaderProtocol(asyncio.StreamReader())
        transport, _ = await loop.connect_write_pipe(lambda: flow_control, self.outgoing)
        return reader, asyncio.StreamWriter(transport, flow_control, None, loop)


def take_stdio() -> Pipes:
    """Take the editor's pipes away from the rest of the process, and from its children.

    From here on, whatever they print goes to stderr, and their stdin is empty.
    """
    if not (_is_pipe(_STDIN) and _is_pipe(_STDOUT)):
        raise UsageError(
            "`agentkit acp` talks to an editor through pipes, so put it in your editor's settings. "
            "In a terminal, use `agentkit chat`."
        )
    incoming = os.fdopen(os.dup(_STDIN), "rb", buffering=0)
    outgoing = os.fdopen(os.dup(_STDOUT), "wb", buffering=0)
    empty = os.open(os.devnull, os.O_RDONLY)
    os.dup2(empty, _STDIN)
    os.close(empty)
    os.dup2(_STDERR, _STDOUT)
    sys.stdout = sys.stderr
    return Pipes(incoming, outgoing)


def _is_pipe(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)  # Node gives its children sockets.
