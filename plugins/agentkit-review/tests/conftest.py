"""A real repository for each test."""

import os
import subprocess
from pathlib import Path

import pytest

from agentkit.testing import call, rehearse, reply
from agentkit_review import Reviewer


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
        """None deletes a file."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD")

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
    # Inside a git hook, these would point the tests at the developer's own repository.
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Repo(tmp_path / "repo")
