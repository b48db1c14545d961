import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support.warm import WarmProcess

REPO = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "agentkit"]


class Command:
    def __init__(self, cwd, wrapper=(), timeout=100):
        self.cwd, self._program = cwd, [*wrapper, *PROGRAM]
        self._timeout = timeout
        self.started = []

    def __call__(self, *args, input=b"", code=0, env=None, cwd=None):
        args = list(map(str, args))
        content = input.encode() if isinstance(input, str) else input
        if env is None and self._program == PROGRAM:
            process = WarmProcess(args, cwd or self.cwd, content)
            printed = process.communicate(self._timeout)
            done = subprocess.CompletedProcess(args, process.returncode, *printed)
        else:
            done = subprocess.run(
                [*self._program, *args],
                input=content,
                capture_output=True,
                cwd=cwd or self.cwd,
                env={**os.environ, **(env or {})},
                timeout=self._timeout,
            )
            done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == code, done.stderr + done.stdout
        assert "Traceback" not in done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--output", "json", **options).stdout)

    def start(self, *args, stdin=subprocess.DEVNULL, env=None):
        if env is None and stdin == subprocess.DEVNULL and self._program == PROGRAM:
            self.started.append(WarmProcess(list(map(str, args)), self.cwd))
            return self.started[-1]
        process = subprocess.Popen(
            [*self._program, *map(str, args)],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=self.cwd,
            env={**os.environ, **(env or {})},
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


def wait_for(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def processes_in(folder):
    """The ids of the processes whose working directory is the folder."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            if link.readlink() == folder:
                found.append(int(link.parent.name))
        except OSError:
            continue
    return found


def stored_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return "\n".join(path.read_text(errors="replace") for path in files)
