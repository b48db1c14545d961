"""Real git, with none of the developer's config."""

import os
import subprocess

from agentkit.testing.rehearsal import write_files


def isolate_git(monkeypatch):
    """Inside a git hook, the variables would point a test at the developer's own repository."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def git(folder, *arguments, stdin=None):
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always"]
    argv = [
        "git",
        *(word for setting in settings for word in ("-c", setting)),
        *map(str, arguments),
    ]
    done = subprocess.run(argv, cwd=folder, env=env, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return os.fsdecode(done.stdout)


def commit(folder, files, message="Change"):
    """Write the files and commit them, in a repository that is made if need be."""
    write_files(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    git(folder, "add", "--force", "--", *files)
    git(folder, "commit", "-m", message)
