"""Jobs with nobody there: notifications, budgets, schedules, crashes and pruning."""

import json
import os
import time
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa

import agentkit
from agentkit import inbox
from agentkit.testing import call, failure
from agentkit_jobs import jobs, schedules, tables
from agentkit_jobs.source import JobSource
from agentkit_jobs.task import Task
from tests.support.command import Command
from tests.support.logins import configure
from tests.support.oauth_server import Protected

pytestmark = pytest.mark.timeout(600)


def test_only_the_last_word_on_a_job_is_announced(site, paged):
    site.model.add(failure(503, times=1), "Back.", call("pay", bill="rent"))
    (site.project / "gone.md").write_text("---\nname: gone\n---\nAnswer.")
    site.command("submit", "gone.md", "Hello.")
    (site.project / "gone.md").unlink()
    (retried,) = site.submit("Hello.", provider={"max_retries": 0})
    site.worker("--retry-delay", "1", "--concurrency", "1")
    site.reaches(retried, "done")
    (expiring,) = site.submit("Pay rent.", ask_expires=3)
    site.until(lambda: site.job(expiring).status == "refused")
    (site.project / "agentkit.toml").write_text(
        '[mcp_servers.a]\ncommand = "a"\nargs = ["hunter22"]'
    )
    with site.database() as database:
        untrusted = jobs.submit(database, Task("clerk", "Hello.", {}))
    assert "mcp_servers.a" in site.reaches(untrusted.id, "failed").error
    site.until(lambda: len(site.pages()) >= 4)
    assert [page["event"] for page in site.pages()] == ["failed", "parked", "refused", "failed"]
    assert "hunter22" not in json.dumps(site.pages())
    report = json.loads(site.agentkit("report", "-o", "json"))
    assert report["runs"] == {"done": 1, "failed": 2, "refused": 1}


def test_a_job_that_a_broken_config_failed_is_announced_once_it_is_mended_and_can_be_retried(
    site, paged, playing, monkeypatch
):
    config = f"[notify]\ncommand = {os.environ['AGENTKIT_NOTIFY__COMMAND']}"
    monkeypatch.delenv("AGENTKIT_NOTIFY__COMMAND")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (id,) = site.submit("Hello.")
    source = JobSource(site.project)
    assert source.warnings() == ["No worker is running (jobs: 1). Start `agentkit jobs worker`."]
    (site.project / "agentkit.toml").write_text(f"oops = $\n{config}")
    worker = site.worker()
    site.until(lambda: "could not be announced" in worker.log.read_text())
    (site.project / "agentkit.toml").write_text(config)
    (page,) = site.until(site.pages)
    assert "not valid TOML" in page["body"]
    assert inbox.find(id, site.project).status == "failed"
    assert site.reaches(site.command("retry", id).strip(), "done").prompt == "Hello."
    assert source.warnings() == []


def test_a_job_that_needs_a_login_says_so_and_can_go_on(site, paged):
    agentkit_here = Command(site.project)
    log_in = "agentkit login desk"
    with Protected() as desk:
        configure(site.root / "home", desk)
        (first,) = site.submit("Post the rota.")
        site.worker()
        stopped = site.reaches(first, "refused")
        assert log_in in stopped.error
        assert log_in in site.until(site.pages)[0]["body"]

        desk.log_in(agentkit_here, "desk")
        site.model.add("Resumed.")
        assert site.agentkit("resume", stopped.run, "continue") == "Resumed.\n"
        assert "Post the rota." in json.dumps(site.model.requests[-1])

        site.model.add(call("post", text="The rota."), "Posted.")
        again = site.command("retry", first).strip()
        site.reaches(again, "parked")
        desk.revoke()
        site.command("answer", again, "yes")
        assert log_in in site.reaches(again, "parked").error
        assert desk.posted == []

        desk.log_in(agentkit_here, "desk")
        site.command("answer", again, "yes")
        assert site.reaches(again, "done").text == "Posted."
        assert desk.posted == ["The rota."]


def test_jobs_wait_for_a_spent_budget_and_go_on_when_it_is_raised(site, paged, playing):
    (site.project / "agentkit.toml").write_text("daily_budget_usd = 0.4")
    assert agentkit.run("clerk", "Hello.", project=site.project).status == "done"
    ids = site.submit("Pay rent.", "Hello.", "Hello.", rules={"allow": ["pay"]})
    worker = site.worker("--concurrency", "1")
    site.until(lambda: all(site.job(id).waits_for_budget for id in ids))
    cut_off, waiting, _ = map(site.job, ids)
    assert (cut_off.status, cut_off.cost_usd, waiting.run) == ("queued", 0.2, None)
    assert datetime.fromtimestamp(waiting.not_before).strftime("%H:%M") == "00:00"
    quiet = {"project": site.project, "announce": False}
    assert agentkit.run("clerk", "Hello.", **quiet).status == "limit"
    assert len(site.model.requests) == 2

    (site.project / "agentkit.toml").write_text("daily_budget_usd = $5")
    site.until(lambda: f"{ids[-1]} still waits" in worker.log.read_text())
    (site.project / "agentkit.toml").write_text("daily_budget_usd = 5")
    assert [site.reaches(id, "done").text for id in ids] == ["Carried on.", *["Finished."] * 2]
    assert [page["event"] for page in site.pages()] == ["limit"]
    assert len(site.payments()) == 1


def test_a_job_that_kills_its_workers_takes_no_other_job_down(site, playing):
    (innocent,) = site.submit("Stall.")
    (poison,) = site.submit("Pay poison.", rules={"allow": ["pay"]})
    with site.database() as database, database.begin() as connection:
        for id in (innocent, poison):  # As after they have lost five workers together.
            jobs.update(connection, id, takeovers=5, has_begun=True)
    assert site.worker("--lease", "4").wait() == -9
    assert site.job(innocent).status == "done"
    site.worker("--lease", "4")
    assert "6 workers died" in site.reaches(poison, "failed").error


def test_a_schedule_whose_job_parks_asks_once_and_dbos_keeps_its_time(site, playing):
    site.command("schedule", "add", "often", "clerk", "Pay rent.", "--cron", "0 0 29 2 *")
    site.worker()
    with site.database() as database:
        (known,) = site.until(database.dbos.list_schedules)
        assert known["schedule"] == "0 0 29 2 *"

        def tick():
            """A slot that is due this very second, and that DBOS reaches twice."""
            due = time.time()
            with database.begin() as connection:
                connection.execute(tables.schedules.update().values(due=due))
            for _ in range(2):
                database.dbos.trigger_schedule("often").get_result(polling_interval_sec=0.1)
            (schedule,) = schedules.every(database)
            assert schedule.due > due
            return schedule

        first = site.reaches(tick().last_job, "parked")
        assert tick().skipped == f"The job {first.id} was still parked."
        (run,) = inbox.waiting(site.project)
        inbox.answer(run, "no")
        site.reaches(first.id, "done")
        assert tick().last_job != first.id
        assert len(site.jobs()) == 2
        schedules.set_paused(database, "often", paused=True)
        site.until(lambda: not database.dbos.list_schedules())


def test_pruning_keeps_what_is_live_and_what_was_spent(site, paged, playing):
    done, parked = site.submit("Hello.", "Pay rent.")
    worker = site.worker()
    site.reaches(done, "done")
    kept_run = site.reaches(parked, "parked").run
    with site.database() as database:  # A workflow ends after its job, and is kept until it has.
        workflow = database.dbos.retrieve_workflow(f"{done}/0/attempt")
        site.until(lambda: workflow.get_status().status == "SUCCESS")
    worker.terminate()
    worker.wait()
    cancelled, queued = site.submit("Never.", "Later.")
    with site.database() as database:
        jobs.cancel(database, cancelled)
        assert database.dbos.retrieve_workflow(f"{cancelled}/0").get_status().status == "CANCELLED"
        assert site.command("prune") == ""
        assert site.command("prune", "--older-than", "0").split() == [done, cancelled]
        assert not database.dbos.list_workflows(workflow_id_prefix=f"{done}/0/")
        with database.begin() as connection:
            assert set(connection.scalars(sa.select(tables.files.c.run))) == {kept_run}
    assert JobSource(site.project).spent(datetime(2020, 1, 1, tzinfo=UTC)) == {"clerk": 0.4}
    site.worker()
    site.reaches(queued, "done")
    inbox.answer(parked, "yes", project=site.project)
    site.reaches(parked, "done")
