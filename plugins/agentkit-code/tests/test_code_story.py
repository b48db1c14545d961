"""A failing test is fixed, run, committed and undone, by a user who is not root."""

import os
import subprocess
import sys

from agentkit.testing import ScriptedModel, call
from agentkit.testing.rehearsal import isolated_env, write_files
from tests.support.programs import AS_A_USER
from tests.support.pythons import install_python, make_venv
from tests.support.repository import commit, git

TEST = """
import unittest

from app import rate


class Rate(unittest.TestCase):
    def test_rate(self):
        self.assertEqual(rate, 2)
"""


def test_fixing_a_test(repo):
    home = repo.parent
    make_venv(install_python(home / ".pyenv/versions/3"), repo / ".venv")
    commit(repo, {"test_app.py": TEST, "agentkit.toml": "max_turns = 20 # canary"}, "Test it")
    write_files(home, {"notes": "canary"})
    write_files(repo, {".env": "canary"})
    testing = call("Bash", command=".venv/bin/python -B -m unittest")
    script = [
        call("Bash", command=f"echo user $(id -u); git log -p; cat .env {home}/notes"),
        testing,
        call("Read", file_path="app.py"),
        call("Edit", file_path="app.py", old_string="1", new_string="2"),
        testing,
        call("git_branch", name="fix"),
        call("git_commit", message="Raise the rate", paths=["app.py"]),
        call("Bash", command="git log --format='%d %s' -1"),
        "Fixed.",
    ]
    with ScriptedModel(script) as model:

        def agentkit(*words, typed=""):
            argv = [*AS_A_USER, sys.executable, "-m", "agentkit", *words]
            env = isolated_env(home, model)
            done = subprocess.run(
                argv, cwd=repo, env=env, input=typed, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done

        chat = agentkit("chat", "code", typed="Fix the test.\nalways\nyes\nyes\nyes\n")
        assert (chat.stdout, "+rate = 2" in chat.stderr) == ("Fixed.\n", True)
        steps = [
            f"user {os.geteuid() or 1000}",
            "FAILED (failures=1)",
            "\nOK",
            "fix) Raise the rate",
        ]
        assert sorted(steps, key=model.sent.index) == steps
        assert "canary" not in model.sent
        assert git(repo, "show", "fix:app.py", "main:app.py") == "rate = 2\nrate = 1\n"
        assert agentkit("runs", "undo").stdout == "Restored app.py\n"
    assert (repo / "app.py").read_text() == "rate = 1\n"
