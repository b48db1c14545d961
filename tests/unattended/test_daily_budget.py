import asyncio
import json
import math
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agentkit as library
from agentkit import Session, UsageError
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Charge, list_runs
from agentkit.runs.spending import SpendingLog, last_midnight
from agentkit.testing import call, delegate, reply
from tests.support.sessions import Plain, finish, in_loop, setup_of
from tests.support.shop import Shop, ledger


def spend(project, cost, agent="shop", when=None):
    log = SpendingLog(Workspace.find(project))
    log.add(Charge(when or datetime.now(UTC), "earlier", agent, cost))
    return log


def spent_today(project):
    return SpendingLog(Workspace.find(project)).spent(last_midnight())


def test_a_spent_budget_ends_a_run_before_any_request_and_pruning_frees_none(project, priced):
    (project / "agentkit.toml").write_text("daily_budget_usd = 0.4")
    priced.add("One.", "Two.")
    assert [library.run(Shop, "Go.", project=project).status for _ in "12"] == ["done", "done"]
    for run in list_runs(project):
        run.delete()
    result = library.run(Plain, "Go.", project=project)
    assert (result.status, result.retryable, len(priced.requests)) == ("limit", True, 2)
    assert "daily budget of $0.4" in result.error


def test_an_agents_budget_counts_that_agent_alone_and_the_projects_still_holds(project, priced):
    config = "daily_budget_usd = 2\n[agents.shop]\ndaily_budget_usd = 1\n"
    (project / "agentkit.toml").write_text(config + "[agents.plain]\ndaily_budget_usd = 50")
    priced.add("Fine.", "Fine.")
    spend(project, 1.2, "plain")
    assert library.run(Shop, "Go.", project=project).status == "done"
    spend(project, -1.2, "plain")
    spend(project, 0.8, "shop")
    assert "$1 for shop" in library.run(Shop, "Go.", project=project).error
    assert library.run(Plain, "Go.", project=project).status == "done"
    spend(project, 0.8, "other")
    assert "project's daily budget of $2" in library.run(Plain, "Go.", project=project).error


def test_a_later_layer_can_only_lower_it(project):
    (project / "agentkit.toml").write_text("daily_budget_usd = 5")
    assert setup_of(Plain, project, daily_budget_usd=9).daily_limits.project == 5
    assert setup_of(Plain, project, daily_budget_usd=None).daily_limits.project == 5
    assert setup_of(Plain, project, daily_budget_usd=2).daily_limits.project == 2


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Asia/Kathmandu", "Pacific/Pago_Pago"])
def test_the_day_begins_at_local_midnight(project, monkeypatch, request, zone):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        midnight = datetime.now().astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        spend(project, 100, when=midnight - timedelta(seconds=1))
        spend(project, 1, when=midnight)
        assert spent_today(project) == {"shop": 1}


def test_a_subagent_is_stopped_too_though_its_output_is_counted_late(project, priced):
    priced.add(delegate("scout", "Look.", [reply(call("stock"), delay=0.5)] * 8))
    result = library.run(Shop, "Go.", project=project, daily_budget_usd=0.5)
    assert result.status == "limit"
    assert len(priced.requests) <= 6
    assert spent_today(project)["shop"] == pytest.approx(0.2 * len(priced.requests))


def test_a_turn_stops_as_soon_as_the_budget_is_spent(project, priced):
    priced.add(*[call("stock")] * 9)
    result = library.run(Shop, "Go.", project=project, daily_budget_usd=0.5)
    assert (result.status, len(priced.requests)) == ("limit", 3)
    assert spent_today(project)["shop"] == pytest.approx(result.usage.cost_usd) == 0.6


@in_loop
async def test_runs_at_work_together_share_it(project, priced):
    priced.add(*[reply(call("stock"), delay=0.2)] * 40)

    async def one_run():
        async with Session.open(Shop, project=project, daily_budget_usd=2) as session:
            return await finish(session.send("Go."))

    results = await asyncio.gather(one_run(), one_run(), one_run())
    assert {result.status for result in results} == {"limit"}
    assert 10 <= len(priced.requests) <= 12  # Each other run may have had one under way.


@in_loop
async def test_an_open_session_sees_what_others_spend_and_a_fork_is_not_charged_again(
    project, priced
):
    priced.add("One.", "Two.")
    async with Session.open(Shop, project=project, daily_budget_usd=1) as session:
        await finish(session.send("Go."))
        assert await session.budget_left_today() == pytest.approx(0.8)
        async with Session.resume(session.id, fork=True, agent=Shop, project=project) as fork:
            await finish(fork.send("Again."))
        assert await session.budget_left_today() == pytest.approx(0.6)
        spend(project, 0.6)
        assert (await finish(session.send("More."))).status == "limit"
        assert (await finish(session.compact())).status == "limit"
    async with Session.open(Shop, project=project) as session:
        assert await session.budget_left_today() == math.inf


def test_every_front_end_keeps_to_it(agentkit, project, priced, serve):
    (project / "agentkit.toml").write_text("daily_budget_usd = 1")
    priced.add(call("order"))
    library.run("shop", "Order.", project=project)
    spend(project, 1)
    assert "daily budget" in agentkit("answer", "last", "yes", code=4).stderr
    assert "daily budget" in agentkit("run", "shop", "Go.", code=4).stderr
    runs_before = len(list(list_runs(project)))
    lines = agentkit("run", "shop", "Go.", "--each", "--jobs=1", input="a\n" * 50, code=4).stdout
    assert [json.loads(line)["status"] for line in lines.splitlines()] == ["limit"] * 50
    assert len(list(list_runs(project))) == runs_before + 1
    served = serve()
    assert list(served.client.start("shop", "Go."))[-1].status == "limit"
    looser = {"agent": "shop", "prompt": "Go.", "settings": {"daily_budget_usd": 9}}
    assert served.http.post("/v1/runs", json=looser).status_code == 403
    assert (len(priced.requests), ledger(project)) == (1, [])


def test_a_source_that_cannot_say_what_it_spent_stops_only_runs_with_a_budget(
    project, model, install
):
    source = """
        from agentkit import AgentkitError, hookimpl

        class Away:
            name = "away"
            def spent(self, since):
                raise AgentkitError("The store is down.")
            runs = charges = warnings = spent

        @hookimpl
        def agentkit_run_sources():
            return [Away()]
    """
    install("away", source)
    model.add("Fine.")
    result = library.run(Plain, "Go.", project=project, daily_budget_usd=1)
    assert (result.status, model.requests) == ("failed", [])
    assert "The store is down." in result.error
    assert library.run(Plain, "Go.", project=project).status == "done"


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["one", "many", "torn", "read", "damage"]), max_size=12))
def test_the_saved_totals_never_change_the_sum(tmp_path_factory, steps):
    project = tmp_path_factory.mktemp("project")
    log = spend(project, 1)
    expected = 1
    (file,) = project.glob(".agentkit/spending/*.jsonl")
    for step in [*steps, "read"]:
        if step in ("one", "many"):
            count = 400 if step == "many" else 1
            for _ in range(count):
                log.add(Charge(datetime.now(UTC), "run", "shop", 1))
            expected += count
        elif step == "torn":
            file.write_text(file.read_text() + '{"format": 1, "ti')
        elif step == "damage":
            file.with_name("totals.json").write_text("")
        else:
            assert log.spent(last_midnight()) == {"shop": expected}


def test_a_later_format_is_refused(project):
    log = spend(project, 1)
    (file,) = project.glob(".agentkit/spending/*.jsonl")
    file.write_text('{"format": 2}\n')
    with pytest.raises(UsageError, match="newer agentkit"):
        log.spent(last_midnight())
