import pytest

from tests.support.repository import commit, git, isolate_git


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A repository with one commit, and an author in its own config."""
    isolate_git(monkeypatch)
    root = tmp_path / "home/my repö"
    commit(root, {"app.py": "rate = 1\n", "old.py": "", ".gitignore": "*.log\n"}, "First")
    git(root, "config", "user.name", "author")
    git(root, "config", "user.email", "author@example.com")
    return root
