"""`agentkit review`: what it takes for a change, and when it passes."""

import os
import signal

import pytest

from agentkit.testing import call, failure, reply
from tests.support.command import wait_for

FINE = call("StructuredOutput", summary="Fine.")
ZERO = {"file": "app.py", "line": 1, "severity": "major", "reason": "Zero."}


def found(*findings):
    return call("StructuredOutput", summary="Look.", findings=list(findings))


@pytest.fixture
def change(repo):
    repo.branch({"app.py": "x = 1 / 3\n"}, {"app.py": "x = 1 / 0\n"})


def test_a_finding_fails_from_its_severity_down(change, agentkit, gate, model):
    model.add(found(ZERO), found(ZERO))
    text = agentkit("review", "main..HEAD", code=1).stdout
    assert text == "Look.\n\napp.py:1: major\n  Zero.\n\nFailed: 1 finding, major or worse.\n"
    assert "+x = 1 / 0" in model.sent

    report = gate("HEAD", "--fail-on", "critical", "--model", "other-model")
    assert report["status"] == "passed"
    assert report["findings"] == [{**ZERO, "suggestion": None, "location_exists": True}]
    assert model.requests[-1]["model"] == "other-model"


@pytest.mark.parametrize(
    ("script", "flags", "code"),
    [
        ([call("StructuredOutput", kind="answer", summary="Which?")], [], 1),
        ([failure(400)], [], 3),
        ([call("git_log"), FINE], ["--max-turns", "1"], 4),
        ([call("ask_human", question="May I?"), FINE], ["--set", "on_ask=park"], 5),
        ([call("ask_human", question="May I?"), FINE], [], 6),
    ],
    ids=["answer", "provider", "limit", "parked", "refused"],
)
def test_an_incomplete_review_never_passes(change, gate, model, script, flags, code):
    model.add(*script)
    report = gate("main..HEAD", "--fail-on", "never", *flags, code=code)
    assert report["status"] == "incomplete"
    assert report["error"]


def test_a_cancelled_job_does_not_pass(change, agentkit, model):
    model.add(reply(FINE, delay=60))
    process = agentkit.start("review", "main..HEAD")
    wait_for(lambda: model.requests)
    os.kill(process.pid, signal.SIGTERM)
    assert "the review is incomplete" in process.communicate(timeout=30)[0]
    assert process.returncode == 130


def test_a_long_change_must_be_read(repo, gate, model):
    files = {f"{name}.py": f"{name} = 1\n" * 6000 for name in "ab"}
    repo.branch({"app.py": ""}, files)
    model.add(call("git_diff", revisions="main..HEAD"), FINE)
    assert "read none" in gate("main..HEAD", code=1)["error"]
    assert "Give fewer paths" in model.sent

    model.add(call("git_diff", revisions="main..HEAD", paths=["a.py"]), FINE)
    assert gate("main..HEAD")["not_reviewed"] == [{"file": "b.py", "reason": "unread"}]


def test_uncommitted_and_staged_work(repo, gate, model):
    repo.commit({"app.py": "one\n"})
    assert "nothing to review" in gate()["summary"]
    repo.write({"app.py": "staged\n"})
    repo.git("add", "app.py")
    repo.write({"app.py": "unstaged\nand longer\n", "new.py": "new\n", "other.py": "other\n"})

    model.add(found({**ZERO, "line": 2}), found(ZERO))
    assert gate("--staged", code=1)["not_reviewed"] == []
    assert "+staged" in model.sent
    assert "unstaged" not in model.sent
    assert "'app.py' has 1 line, so no line 2" in model.sent

    model.add(call("Read", file_path=str(repo.root / "new.py")), FINE)
    assert gate()["not_reviewed"] == [{"file": "other.py", "reason": "unread"}]
    assert "+unstaged" in model.sent


def test_a_project_in_a_subfolder_whose_head_is_not_checked_out(repo, gate, model):
    repo.branch(
        {"shop/agentkit.toml": "", "shop/old.py": "gone\n", "shop/lib/keep.py": "kept\n"},
        {"shop/app.py": "x = 1 / 0\n", "shop/old.py": None, "top.py": "ELSEWHERE\n"},
    )
    repo.git("switch", "main")
    deleted = {"file": "old.py", "severity": "minor", "reason": "Still imported."}
    model.add(found(ZERO, deleted))
    report = gate("main..topic", cwd=repo.root / "shop/lib", code=1)
    places = [(one["file"], one["location_exists"]) for one in report["findings"]]
    assert places == [("shop/app.py", True), ("shop/old.py", True)]
    assert report["not_reviewed"] == [{"file": "top.py", "reason": "outside"}]
    assert "ELSEWHERE" not in model.sent
    assert "show another revision" in model.sent


def test_mistakes_are_explained_and_never_pass(change, repo, gate, model, tmp_path):
    repo.git("clone", "--depth", "1", "--no-single-branch", repo.root.as_uri(), "../shallow")
    shallow = ["--project", tmp_path / "shallow"]
    (repo.root / "link").symlink_to(".")
    mistakes = [
        (["nope..HEAD"], "Unknown revision 'nope'"),
        ([""], "lacks a revision"),
        (["main.."], "lacks a revision"),
        (["HEAD", "--staged"], "not both"),
        (["HEAD", "--set", "env=x"], "unknown key"),
        (["HEAD", "--max-budget", "0"], "max_budget_usd"),
        (["HEAD", "--project", "link"], "is a link"),
        (["HEAD", "--project", tmp_path / "home"], "not in a git repository"),
        (["origin/main..HEAD", *shallow], "fetch-depth: 0"),
        (["HEAD", *shallow], "lacks the parent"),
    ]
    for args, words in mistakes:
        assert words in gate(*args, code=2)["error"]
    no_key = dict.fromkeys(model.env, "")
    assert "ANTHROPIC_API_KEY" in gate("HEAD", env=no_key, code=3)["error"]
    assert model.requests == []
