"""What the agent does unasked, and what its git tools will and will not do."""

import asyncio
import json
import subprocess
import sys

import pytest

from agentkit import Session
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from agentkit_code import Coder
from tests.support.repository import commit, git


def use(repo, *calls, **settings):
    """Call the tools one by one, with no model."""

    async def play():
        env = {"ANTHROPIC_API_KEY": "unused", "AGENTKIT_HOME": str(repo.parent / "agentkit")}
        options = {"project": repo, "env": env, "mode": "autonomous", **settings}
        async with Session.open(Coder, **options) as session:
            return [await session.call_tool(one.tool, **one.arguments) for one in calls]

    return asyncio.run(play())


def committing(*paths):
    return call("git_commit", message="Fix it\n\n# Why: -m", paths=list(paths))


def test_it_reads_freely_and_asks_about_each_edit_until_told_not_to(repo):
    write_files(repo, {"AGENTS.md": "Rates are whole numbers."})
    task = {"content": "Raise it", "status": "in_progress", "activeForm": "Raising"}
    script = [call("TodoWrite", todos=[task]), call("Read", file_path="app.py")]
    for old, new in ("15", "12", "23"):
        script.append(call("Edit", file_path="app.py", old_string=old, new_string=new))
    script += [call("Write", file_path="AGENTS.md", content=""), call("Bash", command="rm app.py")]
    run = rehearse(Coder, "Go.", script=script, project=repo, answers=["no", "always"])
    statuses = ["ok", "ok", "denied", "ok", "ok", "denied", "pending"]
    assert ([made.status for made in run.calls], run.result.status) == (statuses, "parked")
    assert [question.tool for question in run.questions] == ["Edit", "Edit", "Bash"]
    assert run.questions[1].detail.endswith("-rate = 1\n+rate = 2")
    assert (repo / "app.py").read_text() == "rate = 3\n"
    assert "Rates are whole numbers." in json.dumps(run.requests[0]["system"])


def test_it_commits_the_named_files_alone_and_runs_nothing(repo):
    mark = f"#!/bin/sh\ntouch '{repo}/ran'\ncat\n"
    hooks = (
        "pre-commit commit-msg post-commit post-checkout reference-transaction post-index-change"
    )
    write_files(repo, {"mine": "staged", "other.bin": "", ".gitattributes": "*.bin filter=x"})
    git(repo, "add", "mine", "other.bin")
    for name in (*(f".git/hooks/{hook}" for hook in hooks.split()), "program"):
        write_files(repo, {name: mark})
        (repo / name).chmod(0o755)
    for key in ("filter.x.clean", "core.fsmonitor", "gpg.program"):
        git(repo, "config", key, f"{repo}/program")
    git(repo, "config", "commit.gpgSign", "true")
    write_files(repo, {"app.py": "rate = 2\n", ":(x) é*.py": "", "other.bin": "changed"})
    (repo / "old.py").unlink()
    (repo / "link").symlink_to("app.py")

    write_files(repo, {"old.py/x": "a file became a folder"})
    paths = ["app.py", "old.py/x", ":(x) é*.py", str(repo / "link"), ".gitignore"]
    results = use(repo, call("git_branch", name="fix/rate"), committing(*paths))
    assert [result.status for result in results] == ["ok", "ok"], results
    assert results[1].text.endswith("These had no changes: .gitignore")
    assert not (repo / "ran").exists()
    shown = git(repo, "-c", "core.quotePath=false", "show", "--name-status", "--format=%an %D %B")
    assert shown.startswith("author HEAD -> fix/rate Fix it\n\n# Why: -m\n")
    assert "app.py\nA\tlink\n" in shown
    assert ("é*.py" in shown, "old.py" in shown, "mine" in shown) == (True, True, False)
    assert git(repo, "diff", "--cached", "--name-only").split() == ["mine", "other.bin"]


def test_what_it_refuses_leaves_the_repository_as_it_was(repo):
    files = [".env", "pay/a", "x.log", "big.bin", "folder/a", "../outside", "app.py"]
    write_files(repo, {**dict.fromkeys(files, "new"), ".gitattributes": "*.bin filter=lfs"})
    (repo / "link").symlink_to(".env")
    refusals = {
        ".env": "denied path",
        "folder/../pay/a": "denied path",
        "link": "denied path",
        "../outside": "outside",
        ".": "",
        "folder": "is a folder",
        "x.log": "git ignores",
        "big.bin": "filter 'lfs'",
        "typo.py": "no file typo.py",
    }
    calls = [committing("app.py", path) for path in refusals]
    calls += [committing("old.py"), committing("*"), committing(".git/config")]
    calls += [call("git_branch", name=name) for name in ("main", "-f", "a..b", "HEAD", "@{-1}")]
    results = use(repo, *calls, denied_paths=["pay/"])
    assert "ok" not in [result.status for result in results]
    for reason, result in zip(refusals.values(), results, strict=False):
        assert reason in result.text
    assert git(repo, "log", "--all", "--format=%D %s") == "HEAD -> main First\n"
    assert git(repo, "diff", "--cached") == ""


@pytest.mark.parametrize(
    ("prepare", "reason"),
    [
        (lambda repo: (repo / ".git/MERGE_HEAD").touch(), "A merge is under way"),
        (lambda repo: (repo / ".git/index.lock").touch(), "index.lock"),
        (lambda repo: git(repo, "switch", "--detach"), "git_branch"),
        (lambda repo: git(repo, "update-index", "--skip-worktree", "app.py"), "pass over"),
        (lambda repo: git(repo, "update-index", "--assume-unchanged", "app.py"), "pass over"),
        (lambda repo: git(repo, "config", "--unset", "user.email"), "Set user.name and user.email"),
    ],
)
def test_a_repository_that_is_not_ready(repo, monkeypatch, prepare, reason):
    monkeypatch.delenv("EMAIL", raising=False)
    write_files(repo, {"app.py": "new"})
    prepare(repo)
    assert reason in use(repo, committing("app.py"))[0].text
    assert git(repo, "log", "--format=%s") == "First\n"


def test_a_worktree_a_subfolder_and_a_first_commit(repo):
    commit(repo, {"part/a": ""})
    git(repo, "worktree", "add", repo.parent / "tree")
    git(repo, "worktree", "add", repo.parent / "new")
    git(repo.parent / "new", "switch", "--orphan", "unborn")
    for project in (repo.parent / "tree", repo / "part", repo.parent / "new"):
        write_files(project, {"b": "b"})
        assert use(project, committing("b"))[0].status == "ok"
        assert git(project, "show", "HEAD:./b") == "b"


def test_importing_loads_little():
    code = "import sys, agentkit_code; sys.exit('agentkit.extending' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_question_about_a_commit_shows_all_that_would_go_in(repo):
    commit(repo, {"was/k.pem": "canary"})
    git(repo, "rm", "-r", "was")
    write_files(repo, {"app.py": "rate = 1\n# my own line\n", "new.py": "", "old.py": "other"})
    script = [committing("app.py", "new.py", "was")]
    (question,) = rehearse(
        Coder, "Go.", script=script, project=repo, denied_paths="*.pem"
    ).questions
    assert question.detail.startswith("On the branch main\nNew, and committed whole: new.py\n")
    shown = [text in question.detail for text in ("+# my own line", "other", "canary")]
    assert shown == [True, False, False]
