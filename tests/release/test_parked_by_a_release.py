"""What a release's own code parked is answered by today's."""

import os

import pytest

from agentkit.testing import call
from tests.release.trees import extract, released_commits
from tests.support.command import wait_for
from tests.support.shop import ledger

WHERE = """
import agentkit.cli
from agentkit import Command, hookimpl

def where():
    print(agentkit.cli.__file__)

@hookimpl
def agentkit_commands():
    return [Command("where", "Say whose code this is.", "MODULE:where")]
"""


@pytest.fixture(scope="module", params=released_commits(), ids=lambda commit: commit[:7])
def tree(request, tmp_path_factory):
    """The release's source. The tests share it, so that it is compiled once."""
    return extract(request.param, tmp_path_factory.mktemp("release") / "tree")


@pytest.fixture
def released(tree, agentkit, install):
    """Variables with which the `agentkit` command runs the release's code."""
    sources = [tree / "src", *tree.glob("plugins/*/src")]
    env = {"PYTHONPATH": os.pathsep.join([*map(str, sources), os.environ["PYTHONPATH"]])}
    install("where", WHERE)
    assert str(tree / "src/agentkit/cli") in agentkit("where", env=env).stdout
    return env


def test_a_run(released, agentkit, model, project):
    model.add(call("order", item="gin"), "Ordered.")
    agentkit("run", "shop", "Go.", env=released, code=5)
    (listed,) = agentkit.json("inbox")
    assert (listed["question"]["tool"], listed["question"]["arguments"]["item"]) == ("order", "gin")
    assert agentkit("answer", "last", "yes", "--arg", "item=tea").stdout == "Ordered.\n"
    assert ledger(project) == ["order tea"]


def test_a_run_that_is_still_waiting(released, agentkit, model, project):
    model.add(call("order"), "Not ordered.")
    process = agentkit.start("run", "shop", "Go.", "--on-ask", "wait", env=released)
    wait_for(lambda: agentkit.json("inbox"))
    agentkit("answer", "last", "no: too dear")
    assert (process.communicate()[0], ledger(project)) == ("Not ordered.\n", [])
    assert "too dear" in model.sent


@pytest.mark.parametrize("appears", [False, True])
def test_a_write_whose_file_may_have_appeared_since(released, agentkit, model, project, appears):
    model.add(call("Write", file_path="a.txt", content="theirs"), "Written.")
    agentkit("run", "shop", "Go.", "--write", ".", "--mode", "interactive", env=released, code=5)
    if appears:
        (project / "a.txt").write_text("mine")
    agentkit("answer", "last", "yes", code=5 if appears else 0)
    assert (project / "a.txt").read_text() == ("mine" if appears else "theirs")


@pytest.mark.parametrize("is_answered_by_the_release", [False, True])
def test_a_job(released, agentkit, model, project, is_answered_by_the_release):
    model.add(call("order"), "Ordered.")
    agentkit("jobs", "submit", "shop", "Go.", env=released)
    worker = agentkit.start("jobs", "worker", env=released)
    wait_for(lambda: agentkit.json("jobs", "list", "--status", "parked", env=released))
    worker.terminate()
    worker.wait()

    if is_answered_by_the_release:
        agentkit("jobs", "answer", "last", "yes", env=released)
        assert "answered: yes" in agentkit("answer", "last", "no", code=2).stderr
    else:
        assert [found["owner"] for found in agentkit.json("inbox")] == ["jobs"]
        agentkit("answer", "last", "yes")
    agentkit.start("jobs", "worker")
    wait_for(lambda: agentkit.json("jobs", "list", "--status", "done"))
    assert ledger(project) == ["order tea"]
