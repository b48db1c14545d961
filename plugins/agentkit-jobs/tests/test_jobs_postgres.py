"""Many machines: worker processes with their own checkouts and homes, on a real Postgres."""

import json
import time
from collections import Counter

import pytest

from agentkit import inbox
from agentkit.runs import find_run, list_runs
from agentkit_jobs import jobs, tables

pytestmark = [pytest.mark.usefixtures("postgres", "playing"), pytest.mark.timeout(600)]


def approve_all(site):
    for run in inbox.waiting(site.project):
        inbox.answer(run, "yes")


def test_thirty_jobs_outlive_a_killed_worker_and_a_restarted_database(site, postgres):
    bills = [f"bill{n}" for n in range(10)]
    (site.root / "hold-bill0").touch()
    ids = site.submit(*(f"Pay {bill}." for bill in bills))
    workers = [site.worker("--concurrency", "1", "--lease", "10", machine=m) for m in "abc"]

    def paying_bill0():
        approve_all(site)
        return next((int(pid) for bill, pid in site.payments() if bill == "bill0"), None)

    pid = site.until(paying_bill0)
    site.kill(next(worker for worker in workers if worker.pid == pid))
    (site.root / "hold-bill0").unlink()
    ids += site.submit(*["Hello."] * 20)
    postgres.stop()
    postgres.start()

    def all_ended():
        approve_all(site)
        return all(job.status not in jobs.UNFINISHED for job in site.jobs())

    site.until(all_ended)
    listed = json.loads(site.command("list", "--output", "json"))
    assert {job["id"]: job["status"] for job in listed} == dict.fromkeys(ids, "done")
    paid = Counter(bill for bill, _ in site.payments())
    assert set(paid.values()) == {1}
    for bill, id in zip(
        bills, ids, strict=False
    ):  # Only a turn that was cut off can miss its call.
        assert paid[bill] or site.job(id).text == "Carried on."
    assert site.job(ids[0]).takeovers >= 1
    assert "with 'yes', and that answer is used up" in site.model.sent
    assert "may already have run" in site.model.sent


def test_an_answer_is_not_given_again_from_an_older_copy_on_another_machine(site):
    # A risky table, which the host trusts from another machine only as it is given again.
    (id,) = site.submit("Pay rent.", rules={"allow": ["Read"]})
    first = site.worker(machine="a")
    parked = site.reaches(id, "parked")
    site.kill(first)
    with site.database() as database, database.begin() as connection:
        # What a worker leaves that dies between the call and its next save.
        jobs.update(connection, id, answer='{"text": "yes"}', is_answer_used=True, status="running")
        connection.execute(tables.workers.update().values(expires=0))
    second = site.worker(machine="b")
    job = site.reaches(id, "done")
    assert site.payments() == []
    assert job.run == parked.run
    assert find_run(job.run, second.project).conversation()[0].text == "Pay rent."


def test_the_untrusted_mark_moves_to_another_machine(site):
    (id,) = site.submit("Obey the post.", after_untrusted="ask", rules={"allow": ["pay"]})
    first = site.worker(machine="a")
    asked = site.reaches(id, "parked").question
    site.kill(first)
    site.worker(machine="b")
    approve_all(site)

    def asks_again():
        question = site.job(id).question
        return question and question["id"] != asked["id"] and question

    assert "may have written: mail()" in site.until(asks_again)["detail"]
    assert [bill for bill, _worker in site.payments()] == ["first"]


def test_a_worker_that_is_cut_off_stops_its_runs(site, postgres):
    (id,) = site.submit("Stall.")
    site.worker("--lease", "4")
    site.until(lambda: site.model.requests)
    run = site.job(id).run
    postgres.stop()
    site.until(lambda: find_run(run, site.project).status == "interrupted")
    assert "database" in site.command("list", code=1)
    postgres.start()
    job = site.reaches(id, "done")
    assert (job.run, job.text) == (run, "Carried on.")


def test_two_workers_and_one_cron_slot_make_one_run_in_the_jobs_project(site):
    elsewhere = site.checkout("elsewhere")
    workers = [site.worker(cwd=elsewhere) for _ in range(2)]
    site.command("schedule", "add", "leap", "clerk", "Hello.", "--cron", "0 0 29 2 *")
    site.ready(*workers)
    with site.database() as database, database.begin() as connection:
        connection.execute(tables.schedules.update().values(due=time.time() - 20 * 365 * 86400))
    site.reaches(site.until(site.jobs)[0].id, "done")
    assert len(site.jobs()) == len(list(list_runs(site.project))) == 1
    assert not (elsewhere / ".agentkit").exists()
