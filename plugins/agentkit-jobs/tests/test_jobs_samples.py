"""What earlier releases stored. A sample is never changed: a new format gets a new one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from agentkit.runs import find_run


def load(sample, site):
    path = site.project / ".agentkit" / "jobs.sqlite"
    path.parent.mkdir()
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript((Path(__file__).parent / "samples" / sample).read_text())


def test_a_database_of_format_1_opens_whole_and_its_jobs_carry_on(site, playing):
    load("1.sql", site)
    stored = {job.status: job for job in site.jobs()}
    assert {status: job.prompt for status, job in stored.items()} == {
        "done": "Hello.",
        "parked": "Pay rent.",
        "queued": "Good morning.",
    }
    assert stored["done"].text == "Finished."
    (schedule,) = json.loads(site.command("schedule", "list", "-o", "json"))
    assert (schedule["cron"], schedule["timezone"]) == ("0 0 29 2 *", "Europe/Madrid")

    site.command("answer", stored["parked"].id, "yes")
    site.worker()
    assert site.reaches(stored["queued"].id, "done").text == "Finished."
    run = site.reaches(stored["parked"].id, "done").run
    assert [bill for bill, _ in site.payments()] == ["rent"]
    assert find_run(run, site.project).conversation()[0].text == "Pay rent."


def test_a_database_of_format_2_opens_whole_and_its_answer_is_used(site, playing):
    load("2.sql", site)
    (job,) = site.jobs()
    assert (job.status, job.given_answer.by) == ("queued", "http")
    site.worker()
    site.reaches(job.id, "done")
    assert [bill for bill, _ in site.payments()] == ["water"]
