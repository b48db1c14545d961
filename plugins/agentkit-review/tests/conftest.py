"""A real repository for each test."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from agentkit.testing import ScriptedModel, call, rehearse, reply
from agentkit_review import Reviewer
from tests.support.command import Command
from tests.support.repository import isolate_git


class Repo:
    def __init__(self, root):
        self.root = root
        root.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
        done = subprocess.run(
            ["git", *identity, *arguments], cwd=self.root, check=True, capture_output=True
        )
        return os.fsdecode(done.stdout).strip()

    def write(self, files):
        """None deletes a file, and a `Path` makes a link to it."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            elif isinstance(text, Path):
                path.symlink_to(text)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, base, change):
        """Commit `base` on main, and `change` on the branch topic, which stays checked out."""
        self.commit(base)
        self.git("switch", "-c", "topic")
        self.commit(change)

    def review(self, *calls, folder=".", result=None, **options):
        """Make the calls in one reply, since starting the engine is the slow part."""
        script = [reply(*calls)] if calls else []
        script.append(call("StructuredOutput", **(result or {"summary": "Fine."})))
        run = rehearse(
            Reviewer,
            "Review.",
            script=script,
            project=Path(self.root, folder).resolve(),
            denied_paths=["payroll/", "*.pem"],
            **options,
        )
        assert run.result.status == "done", run.result.error
        return run


@pytest.fixture
def repo(tmp_path, monkeypatch):
    isolate_git(monkeypatch)
    return Repo(tmp_path / "repo")


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A scripted model, and none of the developer's own keys, settings or home folder."""
    for name in list(os.environ):
        if name.startswith(("AGENTKIT_", "ANTHROPIC_", "CLAUDE", "AWS_", "XDG_", "LC_", "LANG")):
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AGENTKIT_HOME", str(tmp_path / "home/agentkit"))
    with ScriptedModel() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        yield scripted


@pytest.fixture
def agentkit(repo, model):
    """The real command, in the repository."""
    command = Command(repo.root)
    yield command
    command.close()


@pytest.fixture
def gate(agentkit):
    """Runs `agentkit review`, and returns its JSON."""

    def gate(*args, **options):
        return json.loads(agentkit("review", *args, "--format", "json", **options).stdout)

    return gate
