"""The real program in a pseudo-terminal, with an emulator that keeps its screen."""

import os
import select
import shlex
import subprocess
import termios
import time
from functools import cached_property

import pyte

from tests.support.command import PROGRAM
from tests.support.warm import WarmProcess, needs_cold_start


class _Screen(pyte.HistoryScreen):
    """One that is never paged. pyte's checks for paging are most of the cost of drawing."""

    __getattribute__ = object.__getattribute__


class Terminal:
    """`before` is shell text to put before the command, which then starts cold."""

    def __init__(self, cwd, args, before="", env=None):
        self.screen = _Screen(80, 24, history=100_000)
        self.screen.write_process_input = self._send
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._ours, its = os.openpty()
        termios.tcsetwinsize(self._ours, (24, 80))
        with os.fdopen(its, "r+b", buffering=0) as device:
            self.process = _start_on(device, cwd, args, before, env or {})

    @cached_property
    def visible(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @cached_property
    def text(self):
        """The scrollback and the screen."""
        past = (
            "".join(row[x].data for x in range(self.screen.columns))
            for row in self.screen.history.top
        )
        return "\n".join([*(line.rstrip() for line in past), self.visible])

    def pump(self, seconds=0.05):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if not select.select([self._ours], [], [], left)[0]:
                return
            try:
                data = os.read(self._ours, 2**16)
            except OSError:  # The program has closed its side.
                time.sleep(left)
                return
            self.raw += data
            self._stream.feed(data)
            self._forget_text()

    def wait(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, self.text
            self.pump()

    def see(self, text, times=1):
        self.wait(lambda: self.text.count(text) >= times)

    def type(self, keys):
        self._send(keys)
        self.pump(0.1)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self._forget_text()
        termios.tcsetwinsize(self._ours, (rows, columns))

    def finish(self):
        """The exit code, once it is known that the terminal was left as a shell needs it."""
        self.wait(lambda: self.process.poll() is not None)
        self.pump(0.1)
        flags = termios.tcgetattr(self._ours)[3]
        assert flags & termios.ECHO
        assert flags & termios.ICANON
        assert pyte.modes.DECTCEM in self.screen.mode  # The cursor shows.
        assert "Traceback" not in self.text
        return self.process.returncode

    def close(self):
        os.close(self._ours)
        self.process.kill()
        self.process.wait()

    def _forget_text(self):
        """Reading the screen is slow, so its text is kept until it changes."""
        vars(self).pop("visible", None)
        vars(self).pop("text", None)

    def _send(self, keys):
        os.write(self._ours, keys.encode())


def _start_on(device, cwd, args, before, env):
    # An empty size leaves it to the terminal.
    env = {"TERM": "xterm-256color", "COLUMNS": "", "LINES": "", **env}
    streams = {"stdin": device, "stdout": device, "stderr": device}
    if not (before or needs_cold_start(env)):
        return WarmProcess(list(map(str, args)), cwd, env=env, **streams)
    line = f"{before} exec {shlex.join([*PROGRAM, *map(str, args)])}"
    shell = ["setsid", "--ctty", "bash", "-c", line]
    return subprocess.Popen(shell, cwd=cwd, env={**os.environ, **env}, **streams)
