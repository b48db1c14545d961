"""The `agentkit` command: one module for each subcommand, imported only when it runs."""

import gc
import io
import logging
import sys


def main() -> None:
    """The entry point: run the command that `sys.argv` names, and exit with its code."""
    _delay_garbage_collection()
    # Libraries log to stderr by default, past the scrubber. Their faults reach us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    from agentkit.cli.app import dispatch

    code = dispatch(sys.argv[1:])
    gc.freeze()  # Or Python would search every loaded module for garbage on its way out.
    sys.exit(code)


def _delay_garbage_collection() -> None:
    """Raise the collector's threshold until its first collection.

    Start-up makes many objects and next to no garbage. A short run never collects at all.
    """
    usual = gc.get_threshold()

    def go_back_to_usual(phase: str, _info: object) -> None:
        if phase == "stop":
            gc.callbacks.remove(go_back_to_usual)
            gc.freeze()
            gc.set_threshold(*usual)

    gc.callbacks.append(go_back_to_usual)
    gc.set_threshold(400_000)
