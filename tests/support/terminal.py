"""The real program in a pseudo-terminal, with an emulator that keeps its screen."""

import os
import shlex
import termios
import time
from contextlib import suppress

import pexpect
import pyte

from tests.support.command import PROGRAM


class Terminal:
    def __init__(self, cwd, args, before="", env=None):
        self.screen = pyte.HistoryScreen(80, 24, history=100_000)
        self.screen.write_process_input = lambda data: self.child.send(data)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        line = f"{before} exec {shlex.join([*PROGRAM, *map(str, args)])}"
        variables = {**os.environ, "TERM": "xterm-256color", **(env or {})}
        variables.pop("COLUMNS", None), variables.pop("LINES", None)
        self.child = pexpect.spawn(
            "bash", ["-c", line], cwd=cwd, env=variables, dimensions=(24, 80)
        )
        self.child.delaybeforesend = None

    @property
    def visible(self):
        return "\n".join(line.rstrip() for line in self.screen.display)

    @property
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
            try:
                data = self.child.read_nonblocking(2**16, left)
            except pexpect.TIMEOUT:
                return
            except pexpect.EOF:
                time.sleep(left)
                return
            self.raw += data
            self._stream.feed(data)

    def wait(self, condition):
        deadline = time.monotonic() + 40
        while not condition():
            assert time.monotonic() < deadline, self.text
            self.pump()

    def see(self, text, times=1):
        self.wait(lambda: self.text.count(text) >= times)

    def type(self, keys):
        self.child.send(keys)
        self.pump(0.1)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def finish(self):
        """The exit code, once it is known that the terminal was left as a shell needs it."""
        self.wait(lambda: not self.child.isalive())
        self.pump(0.1)
        flags = termios.tcgetattr(self.child.child_fd)[3]
        assert flags & termios.ECHO
        assert flags & termios.ICANON
        assert not self.screen.cursor.hidden
        assert "Traceback" not in self.text
        return self.child.exitstatus

    def close(self):
        with suppress(OSError):
            self.child.close(force=True)
