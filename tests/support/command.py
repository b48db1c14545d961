import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from subprocess import PIPE

from tests.support.warm import WarmProcess, needs_cold_start

REPO = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "agentkit"]
COLD = {"PYTHONHASHSEED": "random"}
"""As `env`, it has a command start cold, and changes nothing else."""


def start_command(args, cwd, *, stdin, stdout=PIPE, stderr=PIPE, env=None, data_cap=None):
    """Start the real command in a session of its own: warm, unless `env` rules that out."""
    args = list(map(str, args))
    env = env or {}
    streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
    if not needs_cold_start(env):
        return WarmProcess(args, cwd, env=env, data_cap=data_cap, **streams)
    wrapper = ["prlimit", f"--data={data_cap}"] if data_cap else []
    return subprocess.Popen(
        [*wrapper, *PROGRAM, *args],
        cwd=cwd,
        env={**os.environ, **env},
        encoding="utf-8",
        start_new_session=True,
        **streams,
    )


class Command:
    """Runs the real command in a folder. `data_cap` limits each process's data, in bytes."""

    def __init__(self, cwd, timeout=100, data_cap=None):
        self.cwd = cwd
        self._timeout = timeout
        self._data_cap = data_cap
        self.started = []

    def __call__(self, *args, input=b"", code=0, env=None, cwd=None):
        with tempfile.TemporaryFile(dir="/tmp") as stdin:
            stdin.write(input.encode() if isinstance(input, str) else input)
            stdin.seek(0)
            process = self._start(args, cwd or self.cwd, stdin, env)
        try:
            printed = process.communicate(timeout=self._timeout)
        finally:
            process.kill()
        done = subprocess.CompletedProcess(process.args, process.returncode, *printed)
        assert done.returncode == code, done.stderr + done.stdout
        assert "Traceback" not in done.stderr
        return done

    def json(self, *args, **options):
        return json.loads(self(*args, "--output", "json", **options).stdout)

    def start(self, *args, stdin=None, env=None):
        with Path(os.devnull).open() as nothing:
            process = self._start(args, self.cwd, stdin or nothing, env)
        self.started.append(process)
        return process

    def _start(self, args, cwd, stdin, env):
        return start_command(args, cwd, stdin=stdin, env=env, data_cap=self._data_cap)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


def wait_for(condition, seconds=40):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + seconds
    while True:
        began = time.thread_time()
        if value := condition():
            return value
        assert time.monotonic() < deadline, "the condition never came true"
        # A costly condition is tried less often, to leave the processor to what it waits for.
        cost = time.thread_time() - began
        time.sleep(min(0.05 + 4 * cost, 0.3))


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
