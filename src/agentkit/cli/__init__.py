"""The `agentkit` command: one module for each subcommand, imported only when it runs."""

import gc
import io
import logging
import sys


def main() -> None:
    # Start-up makes many objects and next to no garbage, so collecting often only costs time.
    gc.set_threshold(50_000)
    # Libraries log to stderr by default, past the scrubber. Their faults reach us as exceptions.
    logging.getLogger().addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")

    from agentkit.cli.app import dispatch

    code = dispatch(sys.argv[1:])
    gc.freeze()  # Or Python would search every loaded module for garbage on its way out.
    sys.exit(code)
