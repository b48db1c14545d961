"""`report`, `runs list` and `runs show`."""

import json
import re
import shutil
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentkit as library
from agentkit import Answer, Session, UsageError, inbox
from agentkit.project.files.workspace import Workspace
from agentkit.report.facts import gather
from agentkit.runs import Charge, find_run, list_runs
from agentkit.runs.lines import append_lines
from agentkit.runs.record import Record
from agentkit.runs.selection import RunFilter, parse_since
from agentkit.runs.spending import SpendingLog
from agentkit.testing import call, failure
from tests.support.receiver import until_sent
from tests.support.sessions import Plain, finish, in_loop
from tests.support.shop import Shop

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def stored_run(project, id, said="", updated=None, **fields):
    folder = project / ".agentkit/runs" / id
    folder.mkdir(parents=True, exist_ok=True)
    Record(**{"agent": "shop", "conversation": "", "status": "done", **fields}).save(
        folder, durably=False
    )
    if updated:
        record = json.loads((folder / "run.json").read_text())
        (folder / "run.json").write_text(json.dumps(record | {"updated": updated.isoformat()}))
    (folder / "transcript.jsonl").write_text("")
    append_lines(folder / "transcript.jsonl", [{"time": "", "type": "reply", "text": said}])


def found(project, before=None, **conditions):
    wanted = RunFilter.parse(*map(conditions.get, ("agent", "status", "since", "search")))
    return [run.id for run in wanted.select(Workspace.find(project), before)]


def test_the_morning_after(agentkit, project, priced, terminal):
    (project / "agentkit.toml").write_text("daily_budget_usd = 8\nwritable_dirs = ['out']")
    write = call("Write", file_path=str(project / "out/list.txt"), content="tea")
    priced.add(write, call("Read", file_path=".env"), "Listed.", call("order"))
    done = library.run(Shop, "List.", project=project)
    parked = library.run(Shop, "Order.", project=project)
    priced.add(failure(400, "Out of \x1b[2J order."))
    broken = library.run(Plain, "Think.", project=project)

    report = agentkit.json("report")
    assert report["runs"] == {"done": 1, "parked": 1, "provider_error": 1}
    total = sum(run.usage.cost_usd for run in list_runs(project))
    assert report["cost_usd"] == pytest.approx(total) == 0.8
    assert (report["by_agent"], report["by_day"]) == ({"shop": 0.8}, {f"{date.today()}": 0.8})
    assert report["budgets"] == [{"agent": None, "limit_usd": 8, "spent_usd": 0.8}]
    assert [run["run"] for run in report["waiting"]] == [parked.run]
    assert [run["run"] for run in report["failures"]] == [broken.run]
    assert [(one["run"], one["tool"]) for one in report["denials"]] == [(done.run, "Read")]
    assert report["changed_files"] == [{"path": "out/list.txt", "run": done.run, "agent": "shop"}]

    shown = agentkit("report").stdout
    assert re.search(r"shop +\$0.80 +█{40}\n", shown)
    assert "$0.80 of $8.00  ████░" in shown
    assert "\x1b" not in shown
    terminal("report").see("out/list.txt")

    find_run(done.run, project).delete()
    assert gather(Workspace.find(project), LONG_AGO).cost_usd == 0.8


@in_loop
async def test_a_run_counts_only_for_what_it_did_in_the_period_and_a_fork_only_for_its_own(
    project, priced
):
    workspace = Workspace.find(project)
    priced.add(call("Read", file_path=".env"), "No.", "Again.", "Forked.")
    async with Session.open(Shop, project=project) as session:
        await finish(session.send("Read."))
        between = datetime.now(UTC)
        assert gather(workspace, between).runs == {}
        await finish(session.send("Again."))
    later = gather(workspace, between)
    assert (later.runs, later.cost_usd, later.denials) == ({"done": 1}, 0.2, [])
    async with Session.resume("last", agent=Shop, fork=True, project=project) as fork:
        await finish(fork.send("Fork."))
    whole = gather(workspace, LONG_AGO)
    assert (whole.runs, whole.cost_usd, len(whole.denials)) == ({"done": 2}, 0.8, 1)


def test_runs_from_before_the_log_count_and_a_damaged_one_is_named(agentkit, project, priced):
    priced.add("Fine.")
    library.run(Plain, "Go.", project=project)
    shutil.rmtree(project / ".agentkit/spending")
    SpendingLog(Workspace.find(project)).add(Charge(datetime.now(UTC) - timedelta(3), "x", "a", 1))
    stored_run(project, "broken")
    (project / ".agentkit/runs/broken/run.json").write_text("{")
    done = agentkit("report", "--since", "7d", code=1)
    assert "Runs: 1 · $1.20" in done.stdout
    assert done.stdout.count("$0.00") == 2
    assert "The run broken is damaged" in done.stderr


def test_a_question_that_expired_in_the_period_is_a_failure(project, model):
    model.add(call("order"))
    run = find_run(library.run(Shop, "Go.", project=project).run, project)
    since = datetime.now(UTC)
    question = json.loads((run.folder / "question.json").read_text())
    (run.folder / "question.json").write_text(json.dumps(question | {"expires": since.isoformat()}))
    report = gather(Workspace.find(project), since)
    assert ([run["status"] for run in report.failures], report.waiting) == (["refused"], [])


def test_it_is_sent_on_request_and_queued_if_that_fails(agentkit, project, pager):
    stored_run(project, "one", status="failed", error="Ask @everyone.")
    (project / "down").touch()
    assert "exited with 3" in agentkit("report", "--send", code=1).stderr
    (project / "down").unlink()
    until_sent(project)
    agentkit("report", "--send")
    first, second = pager.all()
    assert first["report"]["runs"] == second["report"]["runs"] == {"failed": 1}
    assert "Did not finish: 1\n│ shop: Ask" in second["body"]
    assert "@" not in second["body"]
    assert (
        "nowhere"
        in agentkit("report", "--send", env={"AGENTKIT_NOTIFY__COMMAND": ""}, code=2).stderr
    )


def test_a_search_finds_a_run_by_the_start_of_its_id_but_not_by_its_year(project):
    stored_run(project, "20260101-090000-abc", "Tea.")
    stored_run(project, "20260101-100000-abc", "Gin.")
    assert found(project, search="20260101-09 ") == ["20260101-090000-abc"]
    assert found(project, search="2026") == []


def test_each_filter_alone_and_together_by_command_and_by_http(agentkit, project, serve):
    stored_run(project, "1", "The Straße is closed.", updated=LONG_AGO)
    stored_run(project, "2", "Un CAFÉ.", agent="review", status="failed")
    stored_run(project, "3", "Un cafe\u0301 noir.")
    http = serve().http
    for conditions, expected in [
        ({"agent": "Review"}, ["2"]),
        ({"status": "Done"}, ["3", "1"]),
        ({"since": "7d"}, ["3", "2"]),
        ({"since": "2019-12-01"}, ["3", "2", "1"]),
        ({"search": "STRASSE"}, ["1"]),
        ({"search": "café"}, ["3", "2"]),
        ({"search": "reply"}, []),
        ({"search": "café", "agent": "shop"}, ["3"]),
        ({"before": "3", "status": "done"}, ["1"]),
    ]:
        assert found(project, **conditions) == expected
        assert [run["run"] for run in http.get("/v1/runs", params=conditions).json()] == expected
    assert http.get("/v1/runs?since=soon").status_code == 400
    flags = ("--agent=shop", "--status=done", "--since=1h", "--search=CAFÉ")
    assert [line[0] for line in agentkit("runs", "list", *flags).stdout.splitlines()] == ["R", "3"]
    assert "'failed'" in agentkit("runs", "list", "--status", "fail", code=2).stderr


@given(st.text(st.characters(exclude_categories=["Cs", "Mn", "Mc"]), min_size=1), st.data())
def test_any_part_of_what_was_said_is_found(project, said, data):
    start = data.draw(st.integers(0, len(said) - 1))
    stored_run(project, "1", f"Before {said} after")
    assert found(project, search=said[start:]) == ["1"]
    assert found(project, search=f"{said}, never said") == []


@pytest.mark.parametrize("text", ["", "soon", "-1h", "1e99", "0001-01-01T00:00+14:00", "7 weeks"])
def test_a_wrong_time_is_refused(text):
    with pytest.raises(UsageError, match="such as 90m"):
        parse_since(text)


@in_loop
async def test_show_gives_times_results_who_answered_and_the_structured_result(
    agentkit, project, model
):
    schema = {"type": "object", "properties": {"units": {"type": "integer"}}}
    model.add(call("leak", how="crash"), call("order"), call("StructuredOutput", units=8))
    async with Session.open(Shop, project=project, schema=schema) as session:
        await finish(session.send("Order."))
        inbox.answer(session.id, Answer("yes", by="night-shift"), project=project)
        await finish(session.answer())
    shown = agentkit("runs", "show", "last").stdout
    assert len(re.findall(r"\d\d:\d\d:\d\d  - Order tea\n", shown)) == 1
    for expected in ("yes (night-shift, ", "ok: did order tea", '"units": 8', "errors.log"):
        assert expected in shown
    assert agentkit.json("runs", "show", "last")["data"] == {"units": 8}
