"""What is checked before anything is stored, and what needs no worker."""

import json
import subprocess
import sys
from datetime import datetime

import pytest

from agentkit import UsageError
from agentkit.events import Result
from agentkit.testing import call, rehearse
from agentkit_jobs import jobs, schedules, tables
from agentkit_jobs.backoff import MAX_RETRIES, retry_delay
from agentkit_jobs.claim import Claim, ClaimLostError, revoke
from agentkit_jobs.cron import Cron
from agentkit_jobs.task import check_task, settings_from


def test_importing_the_plugin_is_cheap():
    code = "import sys, agentkit_jobs; assert not {'dbos', 'claude_agent_sdk'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_misspelt_setting_in_a_schedule_is_refused_when_added(site):
    options = ["--cron", "0 3 * * *", "--set", "max_trns=3"]
    assert "max_turns" in site.command("schedule", "add", "n", "clerk", "Go.", *options, code=2)
    with site.database() as database:
        assert schedules.every(database) == []


def test_a_schedule_is_added_paused_resumed_and_removed(site):
    options = ["--cron", "30 2 * * *", "--timezone", "Asia/Tokyo"]
    assert site.command("schedule", "add", "n", "clerk", "Go.", *options).count("02:30+09:00") == 3
    site.command("schedule", "pause", "n")
    with site.database() as database:
        with database.begin() as connection:
            connection.execute(tables.schedules.update().values(due=0))
        schedules.fire_missed(database)
        assert "paused" in site.command("schedule", "list")
        site.command("schedule", "resume", "n")
        schedules.fire_missed(database)
        assert site.jobs() == []
        site.command("schedule", "remove", "n")
        assert schedules.every(database) == []


@pytest.mark.parametrize(
    "setting",
    [
        "secrets.a=hunter22",
        "secrets.a.value=hunter22",
        "provider.api_key=hunter22",
        "provider.base_url=http://me:hunter22@localhost",
        "config.pin=hunter22",
        'mcp_servers.a={ command = "a", env = { A_TOKEN = "hunter22" } }',
    ],
)
def test_a_literal_secret_is_refused(site, setting):
    with pytest.raises(UsageError, match="holds a secret") as refusal:
        check_task(site.project, "clerk", "Go.", settings_from([setting]))
    assert "hunter22" not in str(refusal.value)


@pytest.mark.parametrize(
    ("agent", "prompt", "settings", "why"),
    [
        ("clerk", "Use scripted-model-key.", {}, "secret"),
        ("clerk", " ", {}, "empty"),
        ("clerk", "Go.", {"on_ask": "wait"}, "cannot wait"),
        ("clerk", "Go.", {"project": "/"}, "unknown"),
        ("clark", "Go.", {}, "clerk"),
        ("/elsewhere/a.md", "Go.", {}, "outside the project"),
    ],
)
def test_a_bad_task_is_refused(site, agent, prompt, settings, why):
    with pytest.raises(UsageError, match=why):
        check_task(site.project, agent, prompt, settings)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AWS_SESSION_TOKEN", "hunter-twenty-two"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Api-Key: hunter-twenty-two"),
        ("AGENTKIT_JOBS_DATABASE", "postgresql://me:hunter-twenty-two@localhost/jobs"),
    ],
)
def test_a_prompt_that_quotes_any_credential_is_refused(site, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UsageError, match="secret"):
        check_task(site.project, "clerk", "Use hunter-twenty-two.", {})
    assert check_task(site.project, "clerk", "Use your head.", {}).prompt == "Use your head."


@pytest.mark.parametrize(
    ("cron", "zone"),
    [("61 * * * *", "UTC"), ("* * * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("0 0 * * *", "Mars")],
)
def test_a_bad_time_is_refused(cron, zone):
    with pytest.raises(UsageError):
        Cron(cron, zone).check(0)


@pytest.mark.parametrize(
    "slots",
    [
        (
            "30 2 * * *",
            "2026-10-24T02:30+02:00",
            "2026-10-25T02:30+02:00",
            "2026-10-26T02:30+01:00",
        ),
        (
            "30 2 * * *",
            "2026-03-28T02:30+01:00",
            "2026-03-29T03:30+02:00",
            "2026-03-30T02:30+02:00",
        ),
        (
            "30 * * * *",
            "2026-10-25T02:30+02:00",
            "2026-10-25T02:30+01:00",
            "2026-10-25T03:30+01:00",
        ),
    ],
)
def test_a_clock_change_neither_doubles_nor_drops_a_slot(slots):
    cron, *times = slots
    first = datetime.fromisoformat(times[0]).timestamp()
    assert Cron(cron, "Europe/Madrid").starting(first, 3) == times


def test_the_wait_in_an_outage_grows_and_ends():
    outage = Result(run="r", agent="a", status="provider_error", http_status=429, retryable=True)
    assert 10 <= retry_delay(outage, 0, 10) < 20 <= retry_delay(outage, 1, 10) < 40
    assert retry_delay(outage, MAX_RETRIES, 10) is None


def test_a_worker_that_was_replaced_can_write_nothing(site):
    (id,) = site.submit("Go.")
    with site.database() as database:
        claim = Claim(database, id, 0, "old")
        claim.take()
        assert revoke(database, ["old"]) == [id]
        for late in (claim.take, lambda: claim.save(None, status="done")):
            with pytest.raises(ClaimLostError):
                late()
        assert jobs.find(database, id).status == "queued"


def test_a_database_of_another_format_or_origin_is_refused(site, monkeypatch):
    with site.database() as database, database.begin() as connection:
        connection.execute(tables.formats.update().values(format=99))
    with pytest.raises(UsageError, match="format 99"):
        site.jobs()
    (site.project / ".agentkit/jobs.sqlite").chmod(0o644)
    with pytest.raises(UsageError, match="not private"):
        site.jobs()
    monkeypatch.setenv("AGENTKIT_JOBS_DATABASE", "nonsense")
    with pytest.raises(UsageError, match="postgresql://"):
        site.jobs()


def test_an_agent_manages_only_its_own_schedules_and_asks_first(site):
    times = {"cron": "0 3 * * *", "timezone": "UTC"}
    with site.database() as database:
        theirs = schedules.Schedule(
            name="theirs", agent="clerk", prompt="Go.", settings={}, **times
        )
        schedules.add(database, theirs)
        script = [
            call("manage_schedules", action="add", name="mine", prompt="Go.", **times),
            call("manage_schedules", action="remove", name="theirs"),
            "Done.",
        ]
        settings = {"extensions": ["schedules"], "denied_paths": ["private/"]}
        run = rehearse(
            "clerk", "Plan.", script=script, answers=["yes"] * 2, project=site.project, **settings
        )
        assert [c.status for c in run.calls] == ["ok", "error"]
        assert len(run.questions) == 2
        mine, _ = schedules.every(database)
    assert (mine.owner, mine.daily_budget_usd) == ("clerk", 1)
    assert mine.settings["denied_paths"] == ["private/"]
    assert "theirs" not in json.dumps(run.requests[1]["messages"])
