"""What a command costs in a large project, beside an empty one. Prints medians."""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from agentkit import AgentSpec, Session
from agentkit.testing import ScriptedModel
from agentkit.testing.rehearsal import isolated_env, write_files
from tests.support.repository import git

ROUNDS = 31
LIMIT = 3


class Worker(AgentSpec):
    name = "worker"
    prompt = "Work."
    builtin_tools = ("Bash",)
    writable_dirs = (".",)
    denied_paths = ("*.pem", "payroll/", "a/**/b")


def tree(count, ending, top="."):
    """Files of 300 bytes, twenty to a folder."""
    return {f"{top}/{n // 1000}/{n // 20}/{n}.{ending}": f"{n:299}\n" for n in range(count)}


def projects(scratch):
    contents = {
        "An empty project": {},
        "100,000 files": tree(100_000, "py"),
        "100,000 files, committed": tree(100_000, "py"),
        "100,000 files in node_modules": tree(100_000, "js", "node_modules"),
        "10,000 denied files": tree(10_000, "pem"),
    }
    for number, (title, files) in enumerate(contents.items()):
        project = scratch / str(number)
        write_files(project, files)
        if "committed" in title:
            for step in ("init", "add .", "-c gc.auto=0 commit -qm All", "gc"):
                git(project, *step.split())
        yield title, project


async def seconds(session):
    """A command that changes a file, so that undo has work to do."""
    began = time.perf_counter()
    result = await session.call_tool("Bash", command="echo $RANDOM | tee note")
    assert result.status == "ok", result.text
    return time.perf_counter() - began


async def measure(scratch, model):
    env = isolated_env(scratch / "home", model)
    async with AsyncExitStack() as stack:
        sessions = {}
        for title, project in projects(scratch):
            opening = Session.open(Worker, project=project, env=env)
            sessions[title] = await stack.enter_async_context(opening)
        os.sync()  # Or the disk would still be busy with making them.
        rounds = []
        for _round in range(1 + ROUNDS):
            rounds.append({title: await seconds(session) for title, session in sessions.items()})
        return rounds


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        first, *rounds = asyncio.run(measure(Path(scratch), model))
    usual = {title: statistics.median(times[title] for times in rounds) for title in first}
    ratios = {title: usual[title] / usual["An empty project"] for title in first}
    for title, ratio in ratios.items():
        later = f"{usual[title] * 1000:4.0f} ms {ratio:5.2f}×"
        print(f"{title:32}first {first[title]:5.2f} s, then {later}")
    if any(ratio > LIMIT for title, ratio in ratios.items() if title.startswith("100,000")):
        sys.exit(f"That is over the limit of {LIMIT}.")


if __name__ == "__main__":
    main()
