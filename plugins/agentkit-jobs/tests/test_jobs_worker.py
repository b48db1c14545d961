"""One laptop: SQLite, with no set-up."""

import json
import zlib

import pytest

from agentkit.runs import find_run
from agentkit.testing import failure, reply
from agentkit_jobs import schedules, tables


def test_a_job_parks_holds_no_worker_and_is_answered(site, playing, monkeypatch):
    monkeypatch.setenv("PIN", "pin-8-6-7-5-3-0-9")
    pin = 'config.pin={ env = "PIN" }'
    bill = site.command("submit", "clerk", "Pay rent.", "--set", pin).strip()
    (other,) = site.submit("Hello.")
    assert [j["status"] for j in json.loads(site.command("list", "-o", "json"))] == ["queued"] * 2
    site.worker("--concurrency", "1")
    assert site.reaches(other, "done").text == "Finished."
    parked = site.reaches(bill, "parked")
    assert parked.question["id"] in site.command("show", bill)
    site.until(lambda: find_run(parked.run, site.project).question is None)

    assert "no such" in site.command("answer", bill, "yes", "--question", "q-0", code=2)
    site.command("answer", bill, "yes")
    assert site.reaches(bill, "done").run == parked.run
    assert [paid for paid, _ in site.payments()] == ["rent"]
    with site.database() as database, database.begin() as connection:
        stored = {
            f.path: zlib.decompress(f.content)
            for f in connection.execute(tables.files.select().filter_by(run=parked.run))
        }
    assert b"Receipt for rent" in stored[b"conversation.jsonl"]
    assert b"pin-8-6" not in b"".join(stored.values())
    assert b"lock" not in stored
    assert b"question.json" not in stored


def test_the_limit_cancelling_and_a_polite_stop(site, playing):
    first, second, third = site.submit("Stall.", "Stall.", "Never.")
    worker = site.worker("--concurrency", "2", is_cold=True)  # Two threads import the SDK at once.
    site.until(lambda: len(site.model.requests) == 2)
    assert site.job(third).status == "queued"
    site.command("cancel", third)
    site.command("cancel", first)
    site.reaches(first, "interrupted")
    worker.terminate()
    assert worker.wait() == 0
    assert site.job(second).status == "queued"
    site.worker()
    job = site.reaches(second, "done")
    assert (job.text, job.takeovers) == ("Carried on.", 0)
    assert site.job(third).status == "interrupted"
    assert "Never." not in site.model.sent


def test_an_outage_is_retried_and_a_bad_request_is_not(site):
    broken = {"provider": {"max_retries": 0}}
    site.model.add(failure(503, times=1), "Back.", failure(400))
    (id,) = site.submit("Hello.", **broken)
    site.worker("--retry-delay", "1")
    job = site.reaches(id, "done")
    assert (job.text, job.retries, job.error) == ("Back.", 1, None)
    (id,) = site.submit("Hello.", **broken)
    assert site.reaches(id, "provider_error").retries == 0


def test_a_heartbeat_continues_one_run_until_the_days_budget_is_spent(site):
    site.model.add("First beat.", reply("Second beat.", output_tokens=200_000))
    options = ["--cron", "0 0 29 2 *", "--continue", "--daily-budget", "1"]
    site.command("schedule", "add", "pulse", "clerk", "Beat.", *options)
    site.worker()

    def tick():
        with site.database() as database:
            with database.begin() as connection:
                connection.execute(tables.schedules.update().values(due=0))
            return site.until(lambda: [s for s in schedules.every(database) if s.due])[0]

    first = site.reaches(tick().last_job, "done")
    second = site.reaches(tick().last_job, "limit")
    assert first.run == second.run
    assert "First beat." in json.dumps(site.model.requests[-1])
    total = find_run(first.run, site.project).usage.cost_usd
    assert first.cost_usd + second.cost_usd == pytest.approx(total)
    assert "budget" in tick().skipped
    assert len(site.jobs()) == 2
