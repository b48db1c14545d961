"""The `agentkit` command: one module for each subcommand, imported only when it runs."""

import gc
import io
import logging
import sys

from agentkit.cli.interpreter import delay_garbage_collection, with_room_on_the_stack


def main() -> None:
    """The entry point: run the command that `sys.argv` names, and exit with its code."""
    delay_garbage_collection()
    # Libraries log to stderr by default, past the scrubber. Their faults reach us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    code = with_room_on_the_stack(_run_command)
    gc.freeze()  # Or Python would search every loaded module for garbage on its way out.
    sys.exit(code)


def _run_command() -> int:
    from agentkit.cli.app import dispatch

    return dispatch(sys.argv[1:])
