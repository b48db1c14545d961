"""errors.log: the tracebacks of what went wrong in a run, for whoever has to mend it."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentkit.errors import AgentkitError, PluginError, ToolError
from agentkit.inert import inert
from agentkit.runs.lines import append_text
from agentkit.runs.record import now

ERRORS = "errors.log"

_MAX_TRACEBACK_LENGTH = 20_000
_MAX_LOG_BYTES = 2**20


def log_traceback(
    folder: Path, culprit: str, error: BaseException, scrub: Callable[[str], str]
) -> None:
    """Append the scrubbed traceback, unless the error was raised on purpose and says it all."""
    if isinstance(error, AgentkitError | ToolError) and not isinstance(error, PluginError):
        return
    text = scrub("".join(traceback.format_exception(error)))
    if len(text) > _MAX_TRACEBACK_LENGTH:
        half = _MAX_TRACEBACK_LENGTH // 2
        text = f"{text[:half]}\n…\n{text[-half:]}"
    path = folder / ERRORS
    with suppress(OSError):  # The fault itself is reported another way, and may be a full disk.
        if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
            text = "Its traceback is left out, since this file is over 1 MiB.\n"
        append_text(path, inert(f"{now()} {scrub(culprit)} failed\n{text}\n"))
