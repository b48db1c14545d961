import os

import pytest

from tests.support.repository import commit, git


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository with one commit, and an author in its own config."""
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    root = tmp_path / "home/my repö"
    commit(root, {"app.py": "rate = 1\n", "old.py": "", ".gitignore": "*.log\n"}, "First")
    git(root, "config", "user.name", "author")
    git(root, "config", "user.email", "author@example.com")
    return root
