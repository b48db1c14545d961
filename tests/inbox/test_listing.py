"""One inbox, for runs and jobs alike."""

import json
import shutil

import pytest

from agentkit import AgentkitError, RunBusyError, Session, inbox
from agentkit.testing import call
from tests.support.sessions import in_loop
from tests.support.shop import ledger

BROKEN_SOURCE = """
from agentkit import hookimpl

class Broken:
    name = "tickets"

    def waiting(self):
        raise ConnectionError("it is down")

    def find(self, ref):
        return []

@hookimpl
def agentkit_run_sources():
    return [Broken()]
"""


def park_a_job(site):
    site.agentkit("jobs", "submit", "shop", "Restock.")
    worker = site.agentkit.start("jobs", "worker")
    run = site.asking()
    worker.terminate()
    worker.wait()
    return run


def test_runs_and_jobs_are_listed_oldest_first_and_answered_alike(site):
    site.model.add(call("order", item="figs"), call("order", item="\x1b[2Jtea"), "Done.", "Done.")
    assert "Nothing is waiting" in site.agentkit("inbox").stderr
    job = park_a_job(site)
    run = site.agentkit.json("run", "shop", "Go.", code=5)["run"]

    listed = site.agentkit.json("inbox")
    assert [(found["run"], found["agent"]) for found in listed] == [(job.id, "shop"), (run, "shop")]
    assert [found["question"]["tool"] for found in listed] == ["order", "order"]
    assert site.server.http.get("/v1/runs?waiting=1").json() == listed[::-1]
    assert "? Allow order? item: figs" in site.agentkit("runs", "list").stdout
    text = site.agentkit("inbox").stdout
    assert "item: \\x1b[2Jtea" in text

    for command in [line for line in text.splitlines() if line.startswith("agentkit answer")]:
        site.agentkit(*command.split()[1:])
    assert site.agentkit.json("jobs", "show", "last")["status"] == "queued"
    site.agentkit.start("jobs", "worker")
    site.reaches(job, "done")
    assert sorted(ledger(site.project)) == ["order \x1b[2Jtea", "order figs"]


def test_a_job_that_never_ran_here_is_answered_and_followed(site):
    site.model.add(call("order"), "Done.")
    job = park_a_job(site)
    shutil.rmtree(job.folder)
    assert site.agentkit.json("runs", "show", job.id)["question"]["id"] == job.question.id
    assert site.server.http.get("/v1/runs/last").json()["question"]["id"] == job.question.id
    events = site.server.client.answer("last", job.question.id, "yes")
    site.agentkit.start("jobs", "worker")
    assert (list(events)[-1].text, ledger(site.project)) == ("Done.", ["order tea"])


@in_loop
async def test_only_its_owner_resumes_a_job_until_it_has_ended(site):
    site.model.add(call("order"), "Forked.", "Done.", "Welcome.")
    job = park_a_job(site)
    with pytest.raises(RunBusyError, match="belongs to jobs"):
        await Session.resume(job.id, project=site.project).__aenter__()
    response = site.server.http.post(f"/v1/runs/{job.id}/messages", json={"prompt": "Go on."})
    assert (response.status_code, response.json()["error"]["code"]) == (409, "run_busy")

    fork = site.agentkit.json("resume", job.id, "Never mind.", "--fork")
    assert inbox.find(fork["run"], site.project).owner is None
    site.agentkit("answer", job.id, "yes")
    site.agentkit.start("jobs", "worker")
    site.reaches(job, "done")
    assert site.agentkit("resume", job.id, "Thanks.").stdout == "Welcome.\n"
    assert ledger(site.project) == ["order tea"]


def test_a_source_that_is_down_hides_no_other_question_and_is_named(site, install):
    install("tickets", BROKEN_SOURCE)
    site.model.add(call("order"), "Done.")
    site.agentkit("run", "shop", "Go.", code=5)
    with pytest.raises(AgentkitError, match=r"'tickets' failed.*it is down"):
        inbox.waiting(site.project)
    listed = site.agentkit("inbox", "--output", "json", code=1)
    assert (len(json.loads(listed.stdout)), "it is down" in listed.stderr) == (1, True)
    response = site.server.http.get("/v1/runs?waiting=1")
    assert (len(response.json()), response.headers["X-Agentkit-Incomplete"]) == (1, "true")
    assert site.agentkit("answer", "last", "yes").stdout == "Done.\n"
