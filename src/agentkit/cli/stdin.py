"""Piped input."""

import asyncio
import os
import sys
from collections.abc import Callable

from agentkit.i18n import _
from agentkit.project.files.text import MAX_TEXT_BYTES, decode
from agentkit.threads import in_thread

_PATIENCE_SECONDS = 2


async def read_piped(notify: Callable[[str], None]) -> str:
    """All of standard input, however late it comes. Empty if it is a terminal or is closed."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    waiting = _("Waiting for standard input to end. If there is none to read, pass --no-stdin.")
    reminder = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, notify, waiting)
    try:
        content = await in_thread(_read_all)
    finally:
        reminder.cancel()
    if not content:
        return ""
    return decode(content, _("Standard input"), notify)


def _read_all() -> bytes:
    # Not through sys.stdin, whose lock a waiting thread would still hold when Python exits.
    content = bytearray()
    while len(content) <= MAX_TEXT_BYTES:
        chunk = os.read(0, 2**16)
        if not chunk:
            break
        content += chunk
    return bytes(content)
