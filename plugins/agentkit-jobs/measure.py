"""Measure one worker on SQLite, against an instant scripted model. Linux only.

python plugins/agentkit-jobs/measure.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentkit.testing import ScriptedModel, reply
from agentkit_jobs import jobs
from agentkit_jobs.database import Database
from agentkit_jobs.task import Task

RUNS, CONCURRENCY, LIVE = 30, 4, 8
EMPTY_JOBS = 200


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        project, home = Path(scratch, "project"), Path(scratch, "home")
        project.mkdir()
        home.mkdir()
        os.environ.pop("AGENTKIT_JOBS_DATABASE", None)
        env = {"PATH": os.environ["PATH"], "HOME": str(home), **model.env}
        with Database.open(project) as database:
            with worker(project, env, CONCURRENCY) as pid:
                throughput(database, model, pid)
                ceiling(database)
            with worker(project, env, LIVE) as pid:
                memory(database, model, pid)
    print(f"Load average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")


def throughput(database: Database, model: ScriptedModel, pid: int) -> None:
    finish(database, model, 1)
    start, before = time.monotonic(), cpu_seconds(pid)
    finish(database, model, RUNS)
    print(f"{RUNS * 60 / (time.monotonic() - start):.0f} runs a minute, {CONCURRENCY} at a time")
    print(f"{(cpu_seconds(pid) - before) / RUNS:.2f} s of CPU a run")


def ceiling(database: Database) -> None:
    """The queue's own pace, with jobs that fail at once since their agent is not installed."""
    with database.begin() as connection:
        for _ in range(EMPTY_JOBS):
            jobs.insert(database, connection, Task("no-such-agent", "Hello.", {}))
    start = time.monotonic()
    until(lambda: len(jobs.newest(database, "failed")) == EMPTY_JOBS)
    print(f"{EMPTY_JOBS * 60 / (time.monotonic() - start):.0f} jobs a minute that need no engine")


def memory(database: Database, model: ScriptedModel, pid: int) -> None:
    finish(database, model, 1)
    idle, asked = megabytes(pid), len(model.requests)
    model.add(*[reply("Late.", delay=600)] * LIVE)
    submit(database, LIVE)
    until(lambda: len(model.requests) == asked + LIVE)
    time.sleep(2)
    print(f"{idle:.0f} MiB idle, and {(megabytes(pid) - idle) / LIVE:.0f} MiB a live run")
    before = cpu_seconds(pid)
    time.sleep(5)
    print(f"{(cpu_seconds(pid) - before) / 5 / LIVE:.1%} of a core a run that waits for the model")


@contextmanager
def worker(project: Path, env: dict[str, str], concurrency: int) -> Iterator[int]:
    command = [sys.executable, "-m", "agentkit", "jobs", "worker", f"--concurrency={concurrency}"]
    with subprocess.Popen(command, cwd=project, env=env, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()


def submit(database: Database, count: int) -> None:
    for _ in range(count):
        jobs.submit(database, Task("assistant", "Hello.", {}))


def finish(database: Database, model: ScriptedModel, count: int) -> None:
    goal = len(jobs.newest(database, "done")) + count
    model.add(*["Done."] * count)
    submit(database, count)
    until(lambda: len(jobs.newest(database, "done")) == goal)


def until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("The jobs did not get there in five minutes.")
        time.sleep(0.2)


def family(pid: int) -> Iterator[Path]:
    yield Path(f"/proc/{pid}")
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                yield from family(int(stat.parent.name))


def megabytes(pid: int) -> float:
    """Proportional set size, which counts a shared page once."""
    rollups = [(process / "smaps_rollup").read_text() for process in family(pid)]
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups if text) / 1024


def cpu_seconds(pid: int) -> float:
    """With that of its children, living and ended."""
    stats = [(process / "stat").read_text().rpartition(")")[2].split() for process in family(pid)]
    return sum(int(ticks) for stat in stats for ticks in stat[11:15]) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    main()
