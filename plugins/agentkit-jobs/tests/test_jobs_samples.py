"""What earlier releases stored. A sample is never changed: a new format gets a new one."""

import json
import sqlite3
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from agentkit.runs import find_run
from agentkit_jobs import jobs, tables
from agentkit_jobs.source import JobSource
from agentkit_jobs.triggers import files, store

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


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
    with site.database() as database, database.begin() as connection:
        connection.execute(tables.schedules.update().values(is_paused=False))  # DBOS is not told.
    site.worker()
    assert site.reaches(stored["queued"].id, "done").text == "Finished."
    run = site.reaches(stored["parked"].id, "done").run
    assert [bill for bill, _ in site.payments()] == ["rent"]
    assert find_run(run, site.project).conversation()[0].text == "Pay rent."
    with site.database() as database:
        (known,) = site.until(database.dbos.list_schedules)
    assert (known["schedule"], known["cron_timezone"]) == ("0 0 29 2 *", "Europe/Madrid")
    spent = JobSource(site.project).spent(LONG_AGO)
    assert spent == {"clerk": pytest.approx(sum(job.cost_usd for job in site.jobs()))}


def test_a_database_of_format_2_opens_whole_and_its_answer_is_used(site, playing):
    load("2.sql", site)
    (job,) = site.jobs()
    assert (job.status, job.given_answer.by) == ("queued", "http")
    site.worker()
    site.reaches(job.id, "done")
    assert [bill for bill, _ in site.payments()] == ["water"]


def test_a_database_of_format_3_opens_whole_with_its_triggers_and_charges(site, playing):
    load("3.sql", site)
    delivered, dropped = site.jobs()
    assert (delivered.trigger, dropped.file["path"]) == ("bill", "a.txt")
    assert JobSource(site.project).spent(LONG_AGO) == {"clerk": 0.2}
    with site.database() as database:
        assert [trigger.name for trigger in store.every(database)] == ["bill", "drop"]
        assert list(files.seen_stamps(database, "drop", dropped.file["checkout"])) == ["a.txt"]
    site.worker()
    site.reaches(delivered.id, "done")
    assert "water" in site.model.sent


def test_the_migration_works_on_postgres_too(site, postgres):
    """The samples are SQLite's, so here a new database is stripped of what format 3 added."""
    (id,) = site.submit("Hello.")
    with site.database() as database, database.begin() as connection:
        jobs.update(connection, id, agent="./clerk.md", run="a-run", cost_usd=1.5)
        record = {
            "run": "a-run",
            "path": b"run.json",
            "content": zlib.compress(b'{"agent": "clerk"}'),
        }
        connection.execute(tables.files.insert().values(record))
        for table in ("payloads", "charges", "totals", "triggers", "seen_files", "deliveries"):
            connection.exec_driver_sql(f"DROP TABLE agentkit_{table}")
        for column in tables.jobs.c.keys()[-6:]:
            connection.exec_driver_sql(f"ALTER TABLE agentkit_jobs DROP COLUMN {column}")
        connection.exec_driver_sql("ALTER TABLE agentkit_workers DROP COLUMN checkout")
        connection.execute(tables.formats.update().values(format=1))
    (job,) = site.jobs()
    assert job.updated == job.created
    assert JobSource(site.project).spent(LONG_AGO) == {"clerk": 1.5}
