"""The host's own fixtures: a clean home, a project, a scripted model and the real command."""

import pytest

from tests.conftest import agentkit, home, install, model, project, scratch, terminal

__all__ = ["agentkit", "home", "install", "model", "project", "scratch", "terminal"]


@pytest.fixture
def evaluate(agentkit, project, model):
    """Writes an eval file for the shop, runs one trial at a time, and gives the JSON."""

    def evaluate(cases, *arguments, agent="shop", code=0):
        (project / "eval.toml").write_text(f'agent = "{agent}"\n{cases}')
        return agentkit.json("eval", "eval.toml", "--concurrency", 1, *arguments, code=code)

    return evaluate
