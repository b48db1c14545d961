"""A program written against any release keeps working."""

import shutil
import subprocess

import pytest

from tests.release.compare import find_breaks
from tests.release.trees import describe_trees, extract, released_commits
from tests.support.command import REPO

# Users supply these, but the comparison takes every attribute for one that programs read.
WIDENED = (
    "agentkit.AgentSpec > subagents: `gives` was Sequence[Subagent], "
    "and is Sequence[Subagent | str]",
    *(
        f"Rules > {kind}: `gives` was tuple[str, ...], and is tuple[str | Rule, ...]"
        for kind in ("deny", "ask", "allow")
    ),
)


def test_todays_code_keeps_all_that_was_released(tmp_path):
    commits = released_commits()
    trees = [extract(commit, tmp_path / commit) for commit in commits]
    today, *releases = describe_trees([REPO, *trees])

    breaks = []
    for commit, released in zip(commits, releases, strict=True):
        breaks += find_breaks(released, today, within=f"Since {commit[:7]}: ")
    breaks = [line for line in breaks if not line.endswith(WIDENED)]
    if breaks:
        advice = "Keep what was released working, and add the new beside it."
        pytest.fail("\n".join([*breaks, advice]), pytrace=False)


def replace(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_breaks_in_a_real_tree_are_found_and_a_moved_module_is_not_one(tmp_path):
    first = released_commits()[0]
    released = extract(first, tmp_path / "released")
    changed = extract(first, tmp_path / "changed")
    host = changed / "src/agentkit"
    plugins = changed / "plugins"

    (host / "spec/settings.py").rename(host / "spec/moved.py")
    for path in host.rglob("*.py"):
        path.write_text(path.read_text().replace("spec.settings", "spec.moved"))
    replace(host / "spec/moved.py", "default=5,", "default=4,")
    replace(host / "spec/extension.py", "def said_by_person", "def said")
    replace(host / "spec/hooks.py", "@_hookspec\ndef agentkit_agents", "def agentkit_agents")
    replace(host / "project/plugins.py", "self._manager.check_pending()", "pass")
    replace(host / "testing/script.py", "    times: int | None\n", "    times: int\n")
    replace(host / "serve/api.py", '("limit", "waiting")', '("limit",)')
    replace(host / "serve/server.py", 'Route("/mcp"', 'Route("/moved"')
    replace(host / "serve/server.py", 'Route("/",', 'Route("/page",')
    replace(host / "serve/server.py", "{run}/events", "{run}/socket")
    replace(plugins / "agentkit-telegram/src/agentkit_telegram/command.py", "_API_URL", "_URL")
    shutil.rmtree(plugins / "agentkit-jobs")  # It is still installed.

    breaks = find_breaks(*describe_trees([released, changed]))
    assert {line.partition(":")[0] for line in breaks} == {
        "Provider > max_retries",
        "LiveSession > said_by_person",
        "hook agentkit_agents",
        "Failure > times",
        "Failure > __init__ > times",
        "GET /v1/runs > query waiting",
        "POST /mcp",
        "GET /",
        "WebSocket /v1/runs/{}/events",
        "agentkit > telegram > --api-url",
        "agentkit > jobs",
    }


@pytest.mark.parametrize("is_a_clone", [True, False])
def test_a_missing_commit_fails_and_says_what_to_do(project, tmp_path, is_a_clone):
    if is_a_clone:
        subprocess.run(["git", "init", "-q", project], check=True)
    with pytest.raises(LookupError, match="git fetch --unshallow"):
        extract(released_commits()[0], tmp_path / "tree", repo=project)
