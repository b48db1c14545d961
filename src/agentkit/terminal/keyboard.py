"""Reaching the person's keyboard, even when standard input is a pipe."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO


def open_terminal() -> TextIO | None:
    """The terminal, if a person is plausibly watching it. A background job has none."""
    if not sys.stderr.isatty():
        return None
    with suppress(OSError):
        terminal = Path("/dev/tty").open(encoding="utf-8", errors="replace")  # noqa: SIM115
        is_foreground = os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
        if is_foreground:
            return terminal
        terminal.close()
    return None


def is_watched() -> bool:
    """Whether a person is plausibly watching this command."""
    terminal = open_terminal()
    if terminal:
        terminal.close()
    return terminal is not None
