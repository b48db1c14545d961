"""One night on Postgres, with two workers that share no disk, and the morning after."""

import hmac
import json
import time
from collections import Counter

import httpx2
import pytest

from agentkit.runs import list_runs
from agentkit_jobs import tables

pytestmark = pytest.mark.timeout(600)


def test_a_night(site, postgres, paged, playing, monkeypatch):
    monkeypatch.setenv("AGENTKIT_DAILY_BUDGET_USD", "5")
    site.command("schedule", "add", "rent", "clerk", "Pay rent.", "--cron", "0 0 29 2 *")
    site.command("trigger", "add", "drop", "clerk", "Break.", "--watch", "*.csv", "--settle", "1")
    added = site.command("trigger", "add", "bill", "clerk", "Pay water.", "--webhook", "-o", "json")
    workers = [site.worker("--lease", "10", "--listen", "0", machine=name) for name in "ab"]

    # A slot comes, a file lands on one machine, and a webhook is delivered to both.
    with site.database() as database, database.begin() as connection:
        connection.execute(tables.schedules.update().values(due=time.time() - 3600))
    (workers[1].project / "sales.csv").write_text("tea,8")
    signature = hmac.new(json.loads(added)["secret"].encode(), b"{}", "sha256").hexdigest()
    for worker in workers:
        headers = {"X-Hub-Signature-256": f"sha256={signature}"}
        url = f"{site.hooks_url(worker)}/bill"
        httpx2.post(url, content=b"{}", headers=headers, timeout=60).raise_for_status()
    site.until(lambda: len(site.pages()) == 3)
    by_origin = {job.schedule or job.trigger: job for job in site.jobs()}
    assert {origin: job.status for origin, job in by_origin.items()} == {
        "rent": "parked",
        "drop": "provider_error",
        "bill": "parked",
    }
    assert f"-{workers[1].pid}-" in by_origin["drop"].worker

    # One is approved from a laptop, and its worker is killed in the middle of the call.
    (site.root / "hold-water").touch()
    site.agentkit("answer", by_origin["bill"].run, "yes")
    ((_, pid),) = site.until(site.payments)
    site.kill(next(worker for worker in workers if worker.pid == int(pid)))
    (site.root / "hold-water").unlink()
    assert site.reaches(by_origin["bill"].id, "done").takeovers == 1

    # The budget runs out, on this machine and on a new one.
    site.reaches(*site.submit("Splurge."), "done")
    requests = len(site.model.requests)
    workers.append(site.worker(machine="c"))
    site.ready(workers[-1])
    late = site.submit(*["Hello."] * 4)
    site.until(lambda: all(site.job(id).waits_for_budget for id in late))
    site.until(lambda: len(site.pages()) >= 4)
    assert len(site.model.requests) == requests

    report = json.loads(site.agentkit("report", "-o", "json"))
    assert Counter((page["event"], page["run"]) for page in site.pages()) == {
        ("parked", by_origin["rent"].run): 1,
        ("parked", by_origin["bill"].run): 1,
        ("provider_error", by_origin["drop"].run): 1,
        ("limit", None): 1,
    }
    assert [bill for bill, _ in site.payments()] == ["water"]
    assert report["runs"] == {"parked": 1, "provider_error": 1, "done": 2, "limit": 4}
    assert [run["run"] for run in report["waiting"]] == [by_origin["rent"].run]
    costs = {}
    for run in (run for worker in workers for run in list_runs(worker.project)):
        costs[run.id] = max(run.usage.cost_usd, costs.get(run.id, 0))
    total = pytest.approx(sum(costs.values()))
    assert report["cost_usd"] == report["budgets"][0]["spent_usd"] == total == 5.6
    assert sum(report["by_day"].values()) == report["by_agent"]["clerk"] == total
    assert sum(job.cost_usd for job in site.jobs()) == total
