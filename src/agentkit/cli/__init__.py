"""The `agentkit` command: one module for each subcommand, imported only when it runs."""

import gc
import io
import logging
import sys


def main() -> None:
    _put_off_collecting()
    # Libraries log to stderr by default, past the scrubber. Their faults reach us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    from agentkit.cli.app import dispatch

    code = dispatch(sys.argv[1:])
    gc.freeze()  # Or Python would search every loaded module for garbage on its way out.
    sys.exit(code)


def _put_off_collecting() -> None:
    """Start-up makes many objects and next to no garbage. A short run never collects at all."""
    usual = gc.get_threshold()

    def go_back_to_usual(phase: str, _info: object) -> None:
        if phase == "stop":
            gc.callbacks.remove(go_back_to_usual)
            gc.freeze()
            gc.set_threshold(*usual)

    gc.callbacks.append(go_back_to_usual)
    gc.set_threshold(400_000)
