"""agentkit beside a bare SDK script, the engine alone and `llm`, against an instant model.

`nox -s bench` installs them all and runs this. Name some rows to measure only those.
"""

import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle
from pathlib import Path

from agentkit.testing import ScriptedModel, call
from agentkit.testing.rehearsal import isolated_env

ROUNDS = 11
CALLS = 200
LINES = 20
ANSWER = "All done."

BIN = Path(sys.executable).parent
ENGINE = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled/claude"
RIVALS = Path(__file__).with_name("rivals")


@dataclass(frozen=True)
class Job:
    line: str
    prints: str = ANSWER
    """What a run that worked prints. Any other stops the benchmark."""
    calls: int = 0
    answers: int = 1
    rounds: int = ROUNDS


def shell(*words):
    return shlex.join(map(str, words))


def rules(count):
    """Flags for rules that are all about the tool that is called, and that each must be tried."""
    conditions = ['"jam {n}"', '{{ pattern = "^jam {n}$" }}', '{{ enum = ["jam {n}", "oil"] }}']
    entries = {"deny": [], "ask": [], "allow": []}
    for n, kind in zip(range(count), cycle(entries)):
        condition = conditions[n // 3 % 3].format(n=n)
        entries[kind].append(f'{{ tool = "stock", arguments = {{ item = {condition} }} }}')
    flags = [f"--set=rules.{kind}=[{', '.join(listed)}]" for kind, listed in entries.items()]
    return shell(*flags)


AGENTKIT = shell(BIN / "agentkit")
BARE = shell(sys.executable, RIVALS / "prompt.py")
JOBS = {
    "run": Job(f"{AGENTKIT} run assistant hello"),
    "script": Job(f"{BARE} hello"),
    "llm": Job(shell(BIN / "llm", "-m", "claude-sonnet-4.5", "hello")),
    "run --server": Job(f"{AGENTKIT} run assistant hello --server unix:socket"),
    "engine": Job(shell(ENGINE, "--tools", "", "-p", "hello")),
    "--help": Job(f"{AGENTKIT} --help", "telegram", answers=0),
    "import typer": Job(shell(sys.executable, "-c", "import typer"), "", answers=0),
    "run, 200 calls": Job(f"{AGENTKIT} run counter hello", calls=CALLS, rounds=5),
    "the same, 100 rules": Job(f"{AGENTKIT} run counter hello {rules(100)}", calls=CALLS, rounds=5),
    "script, 200 calls": Job(
        shell(sys.executable, RIVALS / "tools.py", "hello"), calls=CALLS, rounds=5
    ),
    "run --each": Job(
        f"seq {LINES} | {AGENTKIT} run assistant hello --each --jobs 4", answers=LINES, rounds=3
    ),
    "loop of the script": Job(
        f"for n in $(seq {LINES}); do {BARE} $n; done", answers=LINES, rounds=3
    ),
}
ROWS = {  # Ours, theirs, and the ratio that must hold.
    "cold": ("run", "script", 1.0),
    "llm": ("run", "llm", 0.65),
    "server": ("run --server", "engine", 2.5),
    "help": ("--help", "import typer", 3.5),
    "calls": ("run, 200 calls", "script, 200 calls", 1.25),
    "rules": ("the same, 100 rules", "run, 200 calls", 1.1),
    "batch": ("run --each", "loop of the script", 0.3),
    "memory": ("run", "script", 1.3),
}


class Bench:
    def __init__(self, project, model):
        self._model = model
        self._where = {"cwd": project, "env": isolated_env(project.parent / "home", model)}
        self._where["env"]["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    @contextmanager
    def serving(self):
        line = f"exec {AGENTKIT} serve --socket socket 2>/dev/null"
        with subprocess.Popen(line, shell=True, stdout=subprocess.PIPE, **self._where) as server:
            server.stdout.readline()
            try:
                yield
            finally:
                server.terminate()

    def seconds(self, job):
        time.sleep(0.2)  # The server may still be tidying up after the job before.
        with self._running(job, job.line) as process:
            began = time.perf_counter()
            process.wait()
            return time.perf_counter() - began

    def megabytes(self, job):
        """The peak of the Python process. `wait4` would give the engine's, which is larger."""
        with self._running(job, f"exec {job.line}") as process:
            while process.poll() is None:
                with suppress(TypeError):  # It has just ended.
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
                time.sleep(0.002)
        return peak / 1024

    @contextmanager
    def _running(self, job, line):
        model = self._model
        model.requests.clear()
        model.add(*(call("stock", item=f"tea {n}") for n in range(job.calls)))
        model.add(*[ANSWER] * job.answers)
        with tempfile.TemporaryFile("w+") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            with subprocess.Popen(line, shell=True, **streams, **self._where) as process:
                yield process
            output.seek(0)
            said = output.read()
        assert process.returncode == 0, said
        assert said.count(job.prints) >= max(job.answers, 1), said
        assert len(model.requests) == job.calls + job.answers
        assert not job.calls or str(model.requests[-1]).count("12 of tea") == job.calls


def medians(measure, names):
    """Interleaved, after one round that warms the disk's cache."""
    samples = {name: [] for name in names}
    for round in range(ROUNDS + 1):
        for name in names:
            if round <= JOBS[name].rounds:
                samples[name].append(measure(JOBS[name]))
    return {name: statistics.median(values[1:]) for name, values in samples.items()}


def main(rows):
    timed = dict.fromkeys(name for row in rows if row != "memory" for name in ROWS[row][:2])
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        (project := Path(scratch, "project")).mkdir()
        bench = Bench(project, model)
        with bench.serving():
            times = medians(bench.seconds, timed)
        sizes = medians(bench.megabytes, ROWS["memory"][:2] if "memory" in rows else ())
    holds = True
    for row in rows:
        ours, theirs, limit = ROWS[row]
        found, unit = (sizes, "MB") if row == "memory" else (times, "s")
        ratio = found[ours] / found[theirs]
        holds &= ratio <= limit
        print(
            f"{row:7}{ours:20}{found[ours]:7.3f} {unit:3}{theirs:19}{found[theirs]:7.3f} {unit:3}"
            f"{ratio:5.2f}×, {'within' if ratio <= limit else 'OVER'} {limit}×"
        )
    return holds


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or list(ROWS)))
