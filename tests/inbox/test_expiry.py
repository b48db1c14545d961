"""`ask_expires`: a question that waits too long takes no yes."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from agentkit import Answer, StaleQuestionError, UsageError, inbox
from agentkit.testing import call, reply
from tests.support.command import wait_for
from tests.support.sessions import Plain, setup_of
from tests.support.shop import ledger


def outlast(question):
    time.sleep(max(0, (question.expires - datetime.now(UTC)).total_seconds()) + 0.05)


@pytest.mark.parametrize(
    ("given", "seconds"),
    [(90, 90), ("90", 90), ("90m", 5400), ("12H", 43_200), ("7d", 604_800), ("1.5 h", 5400)],
)
def test_a_duration(project, given, seconds):
    assert setup_of(Plain, project, ask_expires=given).settings.ask_expires == seconds


@pytest.mark.parametrize("given", ["soon", "1h30m", "-1", 0, True, "99999d", float("nan")])
def test_what_is_not_a_duration_is_named(project, given):
    with pytest.raises(UsageError, match="ask_expires"):
        setup_of(Plain, project, ask_expires=given)


def test_a_later_layer_or_a_request_can_only_shorten_it(site):
    (site.project / "agentkit.toml").write_text('ask_expires = "1h"')
    assert setup_of(Plain, site.project, ask_expires="2h").settings.ask_expires == 3600
    site.model.add(call("order"))
    with pytest.raises(UsageError, match="cannot raise"):
        site.server.client.start("shop", "Go.", settings={"ask_expires": "2h"})
    *_, parked = site.server.client.start("shop", "Go.", settings={"ask_expires": "30m"})
    assert parked.question.expires - parked.question.asked == timedelta(minutes=30)


def test_a_parked_run_is_refused_and_resumable(site):
    site.model.add(call("order"), "Nothing was ordered.")
    site.agentkit("run", "shop", "Go.", "--set", "ask_expires=4", code=5)
    (folder,) = site.project.glob(".agentkit/runs/*")
    question_id = json.loads((folder / "question.json").read_text())["id"]
    wait_for(lambda: not inbox.waiting(site.project))

    assert site.agentkit.json("runs", "list")[0]["status"] == "refused"
    assert inbox.find("last", site.project).error in site.agentkit("runs", "show", "last").stdout
    assert "has expired" in site.agentkit("answer", "last", "yes", code=2).stderr
    body = {"question": question_id, "answer": "yes"}
    assert site.server.http.post("/v1/runs/last/answer", json=body).status_code == 409
    (folder / "answer.txt").write_text("yes")

    assert site.agentkit("resume", "last", "Well?").stdout == "Nothing was ordered.\n"
    assert "Nobody approved your call of order in time." in site.model.sent
    assert ledger(site.project) == []


def test_a_waiting_run_goes_on_without_the_call(site):
    site.model.add(call("order"), "Nothing was ordered.")
    flags = ("--on-ask", "wait", "--set", "ask_expires=1")
    result = site.agentkit.json("run", "shop", "Go.", *flags, code=6)
    assert (result["text"], result["question"]) == ("Nothing was ordered.", None)
    with pytest.raises(StaleQuestionError, match="has expired"):
        inbox.answer("last", "yes", project=site.project)
    assert ledger(site.project) == []


@pytest.mark.parametrize("is_job", [False, True])
def test_a_yes_in_time_stands_however_late_the_run_goes_on(site, is_job):
    site.model.add(call("order"), "Done.")
    task = ("shop", "Go.", "--set", "ask_expires=8")
    if is_job:
        site.agentkit("jobs", "submit", *task)
    holder = site.agentkit.start(*(("jobs", "worker") if is_job else ("run", *task)))
    run = site.asking()
    if is_job:
        holder.kill()
    holder.wait()
    inbox.answer(run, Answer("yes"))
    outlast(run.question)
    site.agentkit.start(*(("jobs", "worker") if is_job else ("resume", "last")))
    site.reaches(run, "done")
    assert ledger(site.project) == ["order tea"]


def test_a_job_is_refused_and_its_run_is_resumable(site):
    site.model.add(call("order"), "Nothing was ordered.")
    site.agentkit("jobs", "submit", "shop", "Go.", "--set", "ask_expires=4")
    site.agentkit.start("jobs", "worker")
    wait_for(lambda: site.agentkit.json("jobs", "list", "--status", "refused"))
    wait_for(lambda: inbox.find("last", site.project).owner is None)
    assert inbox.waiting(site.project) == []
    assert "has expired" in site.agentkit("jobs", "answer", "last", "yes", code=2).stderr
    assert site.agentkit.json("runs", "list")[0]["status"] == "refused"
    assert site.agentkit("resume", "last", "Well?").stdout == "Nothing was ordered.\n"
    assert ledger(site.project) == []


def test_a_yes_in_time_outlasts_a_resume_that_could_not_use_it(site):
    site.model.add(reply(call("order"), input_tokens=500_000), "Done.")
    site.agentkit("run", "shop", "Go.", "--set", "ask_expires=8", code=5)
    outlast(inbox.answer("last", "yes", project=site.project).question)
    site.agentkit.json("resume", "last", "--max-budget", "0.5", code=4)
    site.agentkit("resume", "last", "--max-budget", "9")
    assert ledger(site.project) == ["order tea"]
