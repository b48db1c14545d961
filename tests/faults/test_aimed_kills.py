"""A kill before each step of the work that must not be half done. A seed chooses the step."""

import random
from contextlib import suppress

import httpx2
import pytest

from agentkit.errors import LoginNeededError
from agentkit.project.files.workspace import Workspace
from agentkit.runs import find_run
from agentkit.runs.spending import SpendingLog, last_midnight
from agentkit.testing import call
from tests.faults.aim import Aim
from tests.faults.story import processes_using
from tests.support.command import wait_for
from tests.support.logins import log_in, pass_time, whoami
from tests.support.receiver import until_sent
from tests.support.server import TOKEN, start_server
from tests.support.shop import ledger

REPLY_USD = 0.2


def step_for(seed, *, count, first):
    """Each of `count` steps in turn. The most telling one is `first`, since CI tries only that."""
    return (first + seed) % count


def aim_at_an_answer(folder, seed):
    """From the moment before it is recorded until after its call has run."""
    files = r"/(answer\.json|question\.json|run\.json|transcript\.jsonl|ledger)$"
    spare = step_for(seed, count=12, first=7)
    return Aim(folder, first=r"rename .*/answer\.json", steps=files, spare=spare)


def check_the_answer(story, aim):
    """A yes stands from when it is recorded, and is gone before its call runs."""
    taken = aim.await_the_kill()
    is_used = any(step.startswith("remove") and "question.json" in step for step in taken)
    run = find_run("last", story.project)
    (item,) = story.approved
    assert (run.question is None, run.answer is None) == (is_used, is_used or not taken)
    assert is_used or f"order {item}" not in ledger(story.project)
    story.check_recovery()
    assert is_used or f"order {item}" in ledger(story.project)


@pytest.mark.seeds(short=1, full=12)
def test_an_answer_by_command(seed, story, tmp_path):
    aim = aim_at_an_answer(tmp_path, seed)
    story.kind = "answer"
    story.begin(**aim.env)
    story.end()
    check_the_answer(story, aim)


@pytest.mark.seeds(short=1, full=12)
def test_an_answer_by_the_server(seed, story, agentkit, tmp_path):
    run = story.park()
    story.approve(run.question.detail)
    aim = aim_at_an_answer(tmp_path, seed + 9)
    served = start_server(agentkit, (), TOKEN, env=aim.env | {"AGENTKIT_TOKEN": TOKEN})
    with suppress(httpx2.TransportError):
        reply = {"answer": "yes", "question": run.question.id}
        served.http.post(f"/v1/runs/{run.id}/answer", json=reply).raise_for_status()
    assert served.process.wait(60) == -9
    check_the_answer(story, aim)


@pytest.mark.seeds(short=1, full=5)
def test_the_run_that_queues_a_notification(seed, agentkit, project, model, pager, tmp_path):
    steps = r"/outbox/|notify\.sender"
    aim = Aim(tmp_path, first=steps, steps=steps, spare=step_for(seed, count=5, first=1))
    model.add(call("order"))
    agentkit("run", "shop", "Go.", env=aim.env, code=-9)
    taken = aim.await_the_kill()
    agentkit("resume", "last", "Well?", code=5)

    is_queued = any(step.startswith("rename") for step in taken)
    is_marked = any("/posted/" in step for step in taken)
    expected = 2 if is_queued and not is_marked else 1
    assert [page["event"] for page in pager.all()] == ["parked"] * expected
    assert not list(project.glob(".agentkit/outbox/*/*.json"))


@pytest.mark.seeds(short=1, full=4)
def test_the_sender_of_a_notification(seed, agentkit, project, model, pager, tmp_path):
    spare = step_for(seed, count=4, first=1)
    steps = "start |remove |rename "
    aim = Aim(tmp_path, first="start ", steps=steps, spare=spare, module="agentkit.notify.sender")
    model.add(call("order"))
    agentkit("run", "shop", "Go.", env=aim.env, code=5)
    taken = aim.await_the_kill()
    until_sent(project)
    agentkit("report")

    pages = pager.all()
    was_sent_but_kept = len(taken) == 1
    assert len(pages) == 1 + was_sent_but_kept
    assert len({page["id"] for page in pages}) == 1
    assert not list(project.glob(".agentkit/outbox/*/*.json"))


@pytest.mark.seeds(short=1, full=16)
def test_the_record_of_spending(seed, agentkit, project, scratch, priced, tmp_path):
    """Only the request under way can go uncounted, so the day's budget holds but for that one."""
    (project / "agentkit.toml").write_text(f"daily_budget_usd = {6 * REPLY_USD:.2f}")
    priced.add(*(call("stock", item=str(number)) for number in range(20)))
    steps = r"/spending/|/run\.json|/ledger"
    aim = Aim(tmp_path, first="/spending/", steps=steps, spare=step_for(seed, count=16, first=4))
    agentkit("run", "shop", "Go.", env=aim.env, code=-9)
    aim.await_the_kill()
    wait_for(lambda: not processes_using(scratch))

    def replies_counted():
        spent = SpendingLog(Workspace.find(project)).spent(last_midnight())
        return round(sum(spent.values()) / REPLY_USD)

    uncounted = len(priced.requests) - replies_counted()
    assert uncounted in (0, 1)
    assert find_run("last", project).usage.cost_usd >= (len(priced.requests) - 1.1) * REPLY_USD

    for log in project.glob(".agentkit/spending/*.jsonl"):  # As a power cut may leave its end.
        line = log.read_bytes().splitlines()[-1]
        with log.open("ab") as file:
            file.write(line[: random.Random(seed).randrange(len(line))] + b"\0" * (seed % 3))
    assert agentkit.json("resume", "last", "Go on.", code=4)["status"] == "limit"
    assert (replies_counted(), len(priced.requests)) == (6, 6 + uncounted)


@pytest.mark.seeds(short=1, full=14)
def test_the_renewal_of_a_token(seed, agentkit, project, desk, model, tmp_path, monkeypatch):
    steps = r"/logins/|connect "
    aim = Aim(tmp_path, first="connect ", steps=steps, spare=step_for(seed, count=14, first=6))
    agentkit("check", "shop", env=aim.env, code=-9)
    aim.await_the_kill()

    stored = b"".join(path.read_bytes() for path in tmp_path.rglob("oauth.sqlite3"))
    is_lost = desk.provider.issued[-1].encode() not in stored
    pass_time(monkeypatch, -600)  # So that the dead process's lock cannot lapse during the test.
    if is_lost:  # The service had replaced the refresh token, and its reply was never saved.
        with pytest.raises(LoginNeededError, match="agentkit login desk"):
            whoami(project)
        log_in(desk, project)
    assert whoami(project).endswith("may read")
    desk.expire()
    assert whoami(project).endswith("may read")
