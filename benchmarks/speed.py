"""agentkit beside a bare SDK script, the engine alone and `llm`, against an instant model.

`nox -s bench` installs them all and runs this. Name some rows to measure only those.
"""

import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import cycle
from operator import truediv
from pathlib import Path

from agentkit.client import Client
from agentkit.testing import ScriptedModel, call
from agentkit.testing.rehearsal import isolated_env
from tests.support.chat_server import ChatServer

ROUNDS = 21
CALLS = 200
LINES = 20
ANSWER = "All done."
TOKEN = "the-benchmarks-token"
IDLE_SECONDS = 1
"""Long enough for a server to start its spare engines, so that this slows no other job."""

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
    speaks_chat: bool = False
    """Whether it goes to the Chat Completions server."""
    is_served: bool = False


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
SERVER = "--server unix:socket"
TRANSLATED = "--set provider.kind=openai --set provider.base_url=$CHAT_URL --model gpt-4o"
JOBS = {  # In the order that they run in.
    "run": Job(f"{AGENTKIT} run assistant hello"),
    "script": Job(f"{BARE} hello"),
    "tuned script": Job(shell(sys.executable, RIVALS / "tuned.py", "hello")),
    "llm": Job(shell(BIN / "llm", "-m", "claude-sonnet-4.5", "hello")),
    "run, translated": Job(f"{AGENTKIT} run assistant hello {TRANSLATED}", speaks_chat=True),
    "llm, same server": Job(shell(BIN / "llm", "-m", "local", "hello"), speaks_chat=True),
    "run --server": Job(f"{AGENTKIT} run assistant hello {SERVER}", is_served=True),
    "resume --server": Job(f"{AGENTKIT} resume last hello {SERVER}", is_served=True),
    "the same, no spare": Job(f"{AGENTKIT} resume $OLD_RUN hello {SERVER}", is_served=True),
    "first text": Job("", is_served=True),
    "engine": Job(shell(ENGINE, "--tools", "", "-p", "hello")),
    "--help": Job(f"{AGENTKIT} --help", "telegram", answers=0),
    "inbox": Job(f"{AGENTKIT} inbox", "agentkit answer", answers=0),
    "import typer": Job(shell(sys.executable, "-c", "import typer"), "", answers=0),
    "run, 200 calls": Job(f"{AGENTKIT} run counter hello", calls=CALLS, rounds=15),
    "the same, 100 rules": Job(
        f"{AGENTKIT} run counter hello {rules(100)}", calls=CALLS, rounds=15
    ),
    "script, 200 calls": Job(
        shell(sys.executable, RIVALS / "tools.py", "hello"), calls=CALLS, rounds=15
    ),
    "run --each": Job(
        f"seq {LINES} | {AGENTKIT} run assistant hello --each --jobs 4", answers=LINES, rounds=3
    ),
    "loop of the script": Job(
        f"for n in $(seq {LINES}); do {BARE} $n; done", answers=LINES, rounds=3
    ),
}
ROWS = {  # Ours, theirs, and the ratio that must hold, if any.
    "cold": ("run", "script", 0.9),
    "tuned": ("run", "tuned script", None),
    "llm": ("run", "llm", 0.65),
    "translator": ("run, translated", "llm, same server", 1.0),
    "server": ("run --server", "engine", 1.5),
    "resume": ("resume --server", "engine", 1.5),
    "old": ("the same, no spare", "engine", None),
    "text": ("first text", "engine", 0.6),
    "help": ("--help", "import typer", 3.0),
    "inbox": ("inbox", "import typer", 3.5),
    "calls": ("run, 200 calls", "script, 200 calls", 1.15),
    "rules": ("the same, 100 rules", "run, 200 calls", 1.1),
    "batch": ("run --each", "loop of the script", 0.2),
    "memory": ("run", "script", 1.3),
}


class Bench:
    """Measures jobs in a project that has one finished run and one open question."""

    def __init__(self, project, model, chat):
        self._model = model
        self._chat = chat
        env = isolated_env(project.parent / "home", model)
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        env["AGENTKIT_TOKEN"] = TOKEN
        env["CHAT_URL"] = chat.url
        env["LLM_USER_PATH"] = str(project.parent)
        local = {"model_id": "local", "model_name": "gpt-4o", "api_base": chat.url}
        (project.parent / "extra-openai-models.yaml").write_text(json.dumps([local]))
        self._where = {"cwd": project, "env": env}
        self._run_once("run counter hello --mode interactive", call("stock", item="tea"))
        env["OLD_RUN"] = self._run_once("run assistant hello", ANSWER)

    @contextmanager
    def serving(self):
        line = f"exec {AGENTKIT} serve --socket socket --port 0 2>/dev/null"
        streams = {"stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(line, shell=True, **streams, **self._where) as server:
            server.stdout.readline()
            self._client = Client(server.stdout.readline().split()[-1], TOKEN)
            time.sleep(IDLE_SECONDS)
            try:
                yield
            finally:
                server.terminate()

    def seconds(self, job):
        taken = self._seconds_to_exit(job) if job.line else self._seconds_to_first_text()
        time.sleep(IDLE_SECONDS if job.is_served else 0.1)
        return taken

    def megabytes(self, job):
        """The peak of the Python process. `wait4` would give the engine's, which is larger."""
        with self._running(job, f"exec {job.line}") as process:
            while process.poll() is None:
                with suppress(TypeError):  # It has just ended.
                    status = Path(f"/proc/{process.pid}/status").read_text()
                    peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
                time.sleep(0.002)
        return peak / 1024

    def _run_once(self, args, step):
        self._model.add(step)
        streams = {"stdin": subprocess.DEVNULL, "capture_output": True}
        done = subprocess.run(f"{AGENTKIT} {args} -o json", shell=True, **streams, **self._where)
        return json.loads(done.stdout)["run"]

    def _seconds_to_exit(self, job):
        with self._running(job, job.line) as process:
            began = time.perf_counter()
            process.wait()
            return time.perf_counter() - began

    def _seconds_to_first_text(self):
        """From sending the request that begins a run, over TCP."""
        self._model.add(ANSWER)
        began = time.perf_counter()
        events = self._client.start("assistant", "hello")
        next(event for event in events if event.type == "text")
        taken = time.perf_counter() - began
        *_, result = events
        assert result.text == ANSWER
        self._client.request("POST", "runs", result.run, "release")
        return taken

    @contextmanager
    def _running(self, job, line):
        model = self._chat if job.speaks_chat else self._model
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


def sampled(measure, names):
    """Interleaved, after one round that warms the disk's cache."""
    samples = {name: [] for name in names}
    for round in range(ROUNDS + 1):
        for name in names:
            if round <= JOBS[name].rounds:
                samples[name].append(measure(JOBS[name]))
    return {name: values[1:] for name, values in samples.items()}


def jobs_for(rows):
    """The jobs that these rows time, in order."""
    wanted = {name for row in rows if row != "memory" for name in ROWS[row][:2]}
    if "resume --server" in wanted:
        wanted.add("run --server")  # It resumes that run.
    return [name for name in JOBS if name in wanted]


def report(row, found, unit):
    """Print a row, and return whether it is within its limit.

    A shared machine's speed drifts, so the ratio is the median of each round's own.
    """
    ours, theirs, limit = ROWS[row]
    ratio = statistics.median(map(truediv, found[ours], found[theirs]))
    holds = limit is None or ratio <= limit
    line = f"{row:11}"
    for name in (ours, theirs):
        line += f"{name:20}{statistics.median(found[name]):7.3f} {unit:3}"
    verdict = f", {'within' if holds else 'OVER'} {limit}×" if limit else ""
    print(f"{line}{ratio:5.2f}×{verdict}")
    return holds


def main(rows):
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedModel() as model,
        closing(ChatServer()) as chat,
    ):
        (project := Path(scratch, "project")).mkdir()
        bench = Bench(project, model, chat)
        with bench.serving():
            times = sampled(bench.seconds, jobs_for(rows))
        sizes = sampled(bench.megabytes, ROWS["memory"][:2] if "memory" in rows else ())
    verdicts = []
    for row in rows:
        found, unit = (sizes, "MB") if row == "memory" else (times, "s")
        verdicts.append(report(row, found, unit))
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:] or list(ROWS)))
