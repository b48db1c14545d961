"""Jobs at their usual size and at ten times that, interleaved. Prints medians."""

import asyncio
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

from agentkit import Session
from agentkit.extending import prepare
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs import Charge, list_runs
from agentkit.runs.history import History
from agentkit.runs.spending import SpendingLog, last_midnight
from agentkit.testing import ScriptedModel
from agentkit.testing.rehearsal import isolated_env

ROUNDS = 5


class Jobs:
    """Each method sets a job up at a size, and returns what to time."""

    def __init__(self, scratch, model):
        self._scratch, self._model = scratch, model
        self._env = isolated_env(scratch / "home", model)
        self._projects = {}

    def runs_list(self, size, *flags):
        project = self._many_runs(size)
        return lambda: self._command(project, "runs", "list", *flags)

    def runs_list_all(self, size):
        return self.runs_list(size, "--all")

    def search(self, size):
        """For a word that no run has, so that every transcript is read."""
        return self.runs_list(size, "--search", "Oolong")

    def report(self, size):
        project = self._many_runs(size)
        report = json.loads(self._command(project, "report", "--output", "json"))
        assert report["runs"] == {"done": size}
        return lambda: self._command(project, "report")

    def budget_check(self, size):
        """As a new session makes it, a hundred times. Each run has been charged today."""
        workspace = Workspace.find(self._many_runs(size), self._env)
        assert History(workspace).spent(last_midnight())["assistant"] > 0
        return lambda: [History(workspace).spent(last_midnight()) for _ in range(100)]

    def resume(self, size):
        project = self._conversation(size)

        def one_more_turn():
            self._model.add("Done.")
            self._command(project, "resume", "last", "More.")
            assert json.dumps(self._model.requests.pop()).count("A question.") == size

        return one_more_turn

    def scrubber(self, size):
        chance = random.Random(size)
        secrets = {f"s{number}": f"{uuid.uuid4()}/+é" for number in range(10)}
        words = [*(uuid.uuid4().hex[:8] for _ in range(5000)), *secrets.values()]
        text, scrub = " ".join(chance.choices(words, k=size // 9)), Scrubber(secrets)
        assert not any(secret in scrub(text) for secret in secrets.values())
        return lambda: scrub(text)

    def denied_paths(self, size):
        project = self._tree(size)
        return lambda: prepare("assistant", project=project)

    def _many_runs(self, size):
        """A project with that many copies of one real run, each with its transcript and charge."""
        if size in self._projects:
            return self._projects[size]
        project = self._projects[size] = self._conversation(1)
        log = SpendingLog(Workspace.find(project))
        (run,) = list_runs(project)
        for number in range(size - 1):
            copy = run.folder.with_name(f"{run.id}-{number}")
            copy.mkdir()
            for name in ("run.json", "transcript.jsonl"):
                shutil.copy(run.folder / name, copy)
            log.add(Charge(run.updated, copy.name, run.agent, run.usage.cost_usd))
        return project

    def _tree(self, size):
        project = self._new_folder()
        (project / "agentkit.toml").write_text('denied_paths = ["*.pem", "payroll/", "a/**/b"]')
        for number in range(size):
            folder = project / f"part{number // 1000}/module{number // 20}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.{'py' if number % 1000 else 'pem'}").touch()
        return project

    def _conversation(self, turns):
        async def talk():
            async with Session.open("assistant", project=project, env=self._env) as session:
                for _turn in range(turns):
                    self._model.add("An answer. " * 10)
                    *_, result = [event async for event in session.send("A question.")]
                    assert result.status == "done", result
                    self._model.requests.clear()

        project = self._new_folder()
        asyncio.run(talk())
        return project

    def _command(self, project, *args):
        line = [sys.executable, "-m", "agentkit", *args]
        return subprocess.check_output(
            line, cwd=project, env=self._env, input=b"", stderr=subprocess.DEVNULL
        )

    def _new_folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def check_against_the_list(jobs):
    """At 10,000 runs, neither a search nor a report may take more than three times `runs list`."""
    trio = [job(10_000) for job in (jobs.runs_list, jobs.search, jobs.report)]
    samples = [[seconds(work) for work in trio] for _round in range(2 * ROUNDS + 1)]
    listing, search, report = map(statistics.median, zip(*samples, strict=True))
    print(f"Beside runs list: search {search / listing:.1f}×, report {report / listing:.1f}×")
    if max(search, report) > 3 * listing:
        sys.exit("That is over the limit of 3.")


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        jobs = Jobs(Path(scratch), model)
        for job, size in (
            (jobs.runs_list, 1000),
            (jobs.runs_list_all, 1000),
            (jobs.search, 1000),
            (jobs.report, 1000),
            (jobs.budget_check, 1000),
            (jobs.resume, 100),
            (jobs.scrubber, 10**6),
            (jobs.denied_paths, 10_000),
        ):
            pair = job(size), job(10 * size)
            samples = [[seconds(work) for work in pair] for _round in range(ROUNDS)]
            small, large = map(statistics.median, zip(*samples, strict=True))
            print(f"{job.__name__:22}{size:>10,}{small:8.3f} s{large:8.3f} s{large / small:6.1f}×")
        check_against_the_list(jobs)


if __name__ == "__main__":
    main()
