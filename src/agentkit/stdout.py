"""Keeping standard output for a command's result, whatever plugins and their programs print."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TextIO


@contextmanager
def only_for_results() -> Iterator[TextIO]:
    """Yield the real standard output. Meanwhile all else that is sent there goes to stderr.

    `sys.stdout` is the real one again afterwards. Descriptor 1 never is, since a tool's thread or
    a C library's buffer can outlast the block.
    """
    if _is_descriptor_one(sys.stdout):
        sys.stdout.flush()
        sys.stdout = os.fdopen(
            os.dup(1), "w", encoding=sys.stdout.encoding, errors=sys.stdout.errors
        )
        os.dup2(2, 1)
    results = sys.stdout
    with redirect_stdout(sys.stderr):
        yield results


def _is_descriptor_one(stream: TextIO) -> bool:
    try:
        return stream.fileno() == 1
    except io.UnsupportedOperation:  # It is in memory, where no program can print.
        return False
