"""Running the real command in a process that is forked from one which has its libraries loaded.

Importing them is most of a short command's time, and the tests run well over a thousand. Commands
that are started in the background, on a terminal, or with variables of their own begin cold.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

_LOADED = [__name__, "agentkit.session", "agentkit.engine.process", "typer", "rich.console", "dbos"]
_STREAMS = ("stdin", "stdout", "stderr")


def run_warm(args, *, input, cwd, timeout):
    """Like `subprocess.run` of `agentkit` with these arguments, capturing its output."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_LOADED)
    with patch("tempfile.tempdir", "/tmp"):  # Its socket must outlast any one test's folder.
        forkserver.ensure_running()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        files = [Path(folder, name) for name in _STREAMS]
        files[0].write_bytes(input)
        process = context.Process(target=_be_the_command, args=(args, dict(os.environ), cwd, files))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(args, timeout)
        stdout, stderr = (file.read_bytes() for file in files[1:])
    return subprocess.CompletedProcess(args, process.exitcode, stdout, stderr)


def _be_the_command(args, env, cwd, files):
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    os.chdir(cwd)
    for descriptor, (name, file) in enumerate(zip(_STREAMS, files, strict=True)):
        mode = "a" if descriptor else "r"
        with file.open(mode) as opened:
            os.dup2(opened.fileno(), descriptor)
        stream = os.fdopen(descriptor, mode, buffering=1, encoding="utf-8", closefd=False)
        setattr(sys, name, stream)
    sys.argv = ["agentkit", *args]

    from agentkit.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A forked process would skip them.
