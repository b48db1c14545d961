"""Running the real command in a process that is forked from one which has its libraries loaded.

Importing them is most of a short command's time, and the tests run well over a thousand. Commands
on a terminal, under a wrapper, or with variables of their own begin cold.
"""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import connection, forkserver
from unittest.mock import patch

_LOADED = [__name__, "agentkit.session", "agentkit.engine.process", "typer", "rich.console", "dbos"]
_STREAMS = ("stdin", "stdout", "stderr")
_STARTING = threading.Lock()


class WarmProcess:
    """As much of `subprocess.Popen` as the tests use, with text pipes and a session of its own."""

    def __init__(self, args, cwd, input=b""):
        self.args = args
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_LOADED)
        out_reader, out_writer = context.Pipe(duplex=False)
        err_reader, err_writer = context.Pipe(duplex=False)
        orders = (args, dict(os.environ), cwd, input, out_writer, err_writer)
        self._process = context.Process(target=_be_the_command, args=orders)
        with out_reader, out_writer, err_reader, err_writer, _STARTING:
            with patch("tempfile.tempdir", "/tmp"):  # Its socket must outlast any test's folder.
                forkserver.ensure_running()
            self._process.start()
            self.stdout = _as_text(out_reader)
            self.stderr = _as_text(err_reader)
        self.pid = self._process.pid

    @property
    def returncode(self):
        with _STARTING:  # Starting a process polls the others, and an exit code is read only once.
            return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None and not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor(2) as pool:
            texts = [pool.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
        self.stdout.close()
        self.stderr.close()
        return tuple(text.result() for text in texts)

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _as_text(pipe):
    return os.fdopen(os.dup(pipe.fileno()), encoding="utf-8", newline="")


def _be_the_command(args, env, cwd, input, out, err):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryFile(dir="/tmp") as stdin, out, err:
        stdin.write(input)
        stdin.seek(0)
        for descriptor, (name, source) in enumerate(zip(_STREAMS, (stdin, out, err), strict=True)):
            os.dup2(source.fileno(), descriptor)
            mode = "w" if descriptor else "r"
            stream = os.fdopen(descriptor, mode, buffering=1, encoding="utf-8", closefd=False)
            setattr(sys, name, stream)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    os.chdir(cwd)
    sys.path.insert(0, str(cwd))  # As `python -m` does.
    sys.argv = ["agentkit", *args]

    from agentkit.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A forked process would skip them.
