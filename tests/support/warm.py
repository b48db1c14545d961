"""Running the real command in a process that is forked from one which has its modules loaded.

Importing them is most of a short command's time, and the tests run well over a thousand.
"""

import atexit
import fcntl
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
import termios
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing import connection, forkserver, reduction
from pathlib import Path

_STREAMS = ("stdin", "stdout", "stderr")
_STARTING = threading.Lock()
_READ_AT_START = ("PYTHON", "LANG", "LC_")
_READ_LATER = ("PYTHONPATH", "PYTHON_KEYRING_BACKEND")


def needs_cold_start(env):
    """Whether any of these variables is one that Python reads only as it starts."""
    return any(name.startswith(_READ_AT_START) and name not in _READ_LATER for name in env)


class WarmProcess:
    """As much of `subprocess.Popen` as the tests use, with text pipes and a session of its own.

    Each stream is an open file or `subprocess.PIPE`. `env` is added to this process's variables.
    """

    def __init__(self, args, cwd, *, stdin, stdout, stderr, env, data_cap=None):
        self.args = args
        self.stdin = self.stdout = self.stderr = None
        with _STARTING, ExitStack() as its_ends:
            streams = []
            for name, file in zip(_STREAMS, (stdin, stdout, stderr), strict=True):
                if file == subprocess.PIPE:
                    file = its_ends.enter_context(self._open_pipe(name))
                streams.append(_Descriptor(file))
            variables = {**os.environ, **env}
            orders = (args, variables, cwd, streams, "PYTHONPATH" in env, data_cap)
            self._process = _warm_context().Process(target=_be_the_command, args=orders)
            self._process.start()
        self.pid = self._process.pid

    def _open_pipe(self, name):
        """Keep one end of a new pipe under that name, and return the command's end."""
        read_end, write_end = os.pipe()
        reader = os.fdopen(read_end, encoding="utf-8", newline="")
        writer = os.fdopen(write_end, "w", encoding="utf-8")
        ours, its = (writer, reader) if name == "stdin" else (reader, writer)
        setattr(self, name, ours)
        return its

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

    def communicate(self, input="", timeout=None):
        with ThreadPoolExecutor(2) as pool:
            texts = [pool.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                if self.stdin:
                    with self.stdin:
                        self.stdin.write(input)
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


@cache
def _warm_context():
    """Start the warm process. It outlasts the first test, so it uses none of its folders."""
    import pytest  # Here, so that the commands do not have it loaded.

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.preload"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tempfile.tempdir", "/tmp")
        patch.setenv("TMPDIR", "/tmp")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        forkserver.ensure_running()
    return context


class _Descriptor:
    """An open file on its way to a new process, where it arrives as a descriptor's number."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _receive, (reduction.DupFd(self._file.fileno()),)


def _receive(sent):
    return sent.detach()


def _be_the_command(args, env, cwd, streams, has_own_path, data_cap):
    os.setsid()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if data_cap:
        resource.setrlimit(resource.RLIMIT_DATA, (data_cap, data_cap))
    _take_streams(streams)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    os.chdir(cwd)
    if has_own_path:
        _import_afresh_from(env["PYTHONPATH"].split(os.pathsep))
    sys.path.insert(0, str(cwd))  # As `python -m` does.
    sys.argv = ["agentkit", *args]

    from agentkit.cli import main

    try:
        main()
    finally:
        atexit._run_exitfuncs()  # A forked process would skip them.


def _take_streams(descriptors):
    """Make these the standard streams. A terminal also becomes the controlling one."""
    for number, (name, descriptor) in enumerate(zip(_STREAMS, descriptors, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        mode = "w" if number else "r"
        stream = os.fdopen(number, mode, buffering=1, encoding="utf-8", closefd=False)
        setattr(sys, name, stream)
    if os.isatty(0):
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def _import_afresh_from(folders):
    """The folders may hold another version of the project, so only the libraries stay loaded."""
    sys.path[:0] = folders
    for name in list(sys.modules):
        if name.startswith("agentkit"):
            del sys.modules[name]
