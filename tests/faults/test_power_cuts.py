"""What must outlive a power cut is on the disk before anything depends on it."""

import errno
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from agentkit.runs import find_run
from agentkit.testing import call, reply
from tests.faults.disk import Trace
from tests.support.logins import account_of
from tests.support.programs import require

RESULT = '{"type": "result"'
QUESTION = '{"type": "question"'
TURN = ("transcript.jsonl", "conversation.jsonl", "run.json")


@pytest.fixture(autouse=True)
def strace():
    require(shutil.which("strace"), "strace")


@pytest.fixture
def traced(agentkit, tmp_path, project):
    return partial(Trace, tmp_path, project)


def at_risk(disk, *paths):
    return [path.name for path in paths if not disk.is_safe(path)]


def test_a_park_and_its_answer(traced, project, priced, pager):
    (project / "down").touch()  # So the notification stays in the outbox.
    priced.add(call("stock"), call("order"), "Ordered.")
    trace = traced("run", "shop", "Go.", "-o", "jsonl", code=5)
    run = find_run("last", project).folder
    turn = [run / name for name in TURN]
    (spending,) = project.glob(".agentkit/spending/*.jsonl")
    (notification,) = project.glob(".agentkit/outbox/*/*.json")
    question = run / "question.json"

    assert at_risk(trace.before("write", QUESTION), spending, run / "run.json", question) == []
    assert at_risk(trace.before("openat", "/posted/"), notification) == []
    assert at_risk(trace.before("write", RESULT), *turn, spending, question) == []

    trace = traced("answer", "last", "yes", "-o", "jsonl")
    answer = run / "answer.json"
    assert at_risk(trace.before("write", '"type": "start"'), answer) == []
    assert at_risk(trace.before("unlink", "question.json"), run / "transcript.jsonl") == []
    assert at_risk(trace.before("write", "order tea"), question, answer) == []
    assert at_risk(trace.before("write", RESULT), *turn, spending) == []


def test_a_batch_knows_a_lines_run_before_that_acts(traced, project, model):
    model.add(call("note"), "Noted.")
    trace = traced("run", "shop", "Go.", "--each", input="tea\n")
    (log,) = project.glob(".agentkit/batches/*.jsonl")
    assert at_risk(trace.before("write", "note tea"), log) == []


def test_a_counted_rule_is_synced_and_ordinary_calls_are_not(traced, project, model, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    monkeypatch.setenv("AGENTKIT_PROVIDER__PRICE", "{ input = 0, output = 1 }")
    (project / "agentkit.toml").write_text('rules.allow = [{ tool = "order", times = 1 }]')
    looks = [call("stock", item=f"item {number}") for number in range(20)]
    model.add(call("order"), reply(*looks), "Done.")
    trace = traced("run", "shop", "Go.", "-o", "jsonl")
    run = find_run("last", project).folder
    (spending,) = project.glob(".agentkit/spending/*.jsonl")

    assert at_risk(trace.before("write", "order tea"), run / "run.json") == []
    at_the_end = trace.before("write", RESULT)
    assert at_risk(at_the_end, *(run / name for name in TURN), spending) == []
    assert run / "run.json" not in at_the_end.replaced_unsynced
    assert at_risk(at_the_end, run / "session.log") == ["session.log"]
    assert len(at_the_end.synced) - len(trace.before("write", "order tea").synced) < 12


def test_a_renewed_token(traced, project, desk, model):
    trace = traced("check", "shop")
    store = account_of(project).folder / "oauth.sqlite3"
    journal = store.with_name("oauth.sqlite3-journal")
    first_use = trace.before("sendto", f"Bearer {desk.provider.issued[2]}")
    assert store in first_use.synced
    assert at_risk(first_use, store, journal) == []


@pytest.mark.parametrize(("code", "is_fault"), [(errno.EINVAL, False), (errno.EIO, True)])
def test_a_disk_that_cannot_sync_a_folder(tmp_path, code, is_fault):
    script = "import sys, pathlib, agentkit.project.files.storage as storage\n"
    script += "storage.write_atomically(pathlib.Path(sys.argv[1]), 'new')"
    failing = ["strace", "-o", "/dev/null", "-P", tmp_path, "-e", f"inject=fsync:error={code}"]
    command = [*failing, sys.executable, "-c", script, tmp_path / "file"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (tmp_path / "file").read_text() == "new"
    assert (done.returncode, os.strerror(code) in done.stderr) == (is_fault, is_fault)


def test_a_commit_to_the_jobs_database(traced, project, model):
    trace = traced("jobs", "submit", "shop", "Go.")
    database = project / ".agentkit/jobs.sqlite"
    disk = trace.before("write", "pipe:")  # The job's id is printed.
    assert database in disk.synced
    assert at_risk(disk, database, database.with_name("jobs.sqlite-journal")) == []
