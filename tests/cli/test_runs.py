import json
import shutil
import stat

import pytest

from agentkit.testing import call, reply
from tests.support.command import processes_in, wait_for
from tests.support.shop import ledger


def only_run(project):
    (folder,) = project.glob(".agentkit/runs/*")
    return folder


def test_a_run_folder_is_private_ignored_and_readable(agentkit, model, project):
    model.add(call("stock"), call("Read", file_path=".env"), "Done.")
    run = agentkit.json("run", "shop", "Count the tea.")["run"]
    folder = only_run(project)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert (project / ".agentkit/.gitignore").read_text() == "*\n"
    entries = [json.loads(line) for line in (folder / "transcript.jsonl").read_text().splitlines()]
    assert [(e["tool"], e["verdict"]) for e in entries if e["type"] == "call"] == [
        ("stock", "allow"),
        ("Read", "deny"),
    ]
    assert "> Count the tea." in (folder / "session.log").read_text()
    assert "denied path" in agentkit("runs", "show", run[:12]).stdout
    assert agentkit("runs", "list").stdout.splitlines()[1].split()[:3] == [run, "shop", "done"]


def test_resume_keeps_options_and_fork_leaves_the_original(agentkit, model):
    model.add("One.", "Two.", "Three.")
    first = agentkit.json("run", "shop", "First.", "--model", "haiku", "--set", "config.store=Bean")
    fork = agentkit.json("resume", first["run"], "Forked.", "--fork")
    assert fork["run"] != first["run"]
    assert "haiku" in model.requests[1]["model"]
    assert all(text in json.dumps(model.requests[1]) for text in ("First.", "Bean"))
    agentkit("resume", first["run"], "Original.", "--model", "opus")
    assert "opus" in model.requests[2]["model"]
    assert "Forked." not in json.dumps(model.requests[2])
    assert "Several runs" in agentkit("resume", "2", "Which?", code=2).stderr


def test_kill_9_during_a_tool_then_a_torn_line_a_move_and_an_empty_home(
    agentkit, model, project, tmp_path, home
):
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    model.add(reply(call("order", takes=100), input_tokens=50_000), "Carried on.")
    process = agentkit.start(
        "run", "shop", "Order tea.", "--mode", "autonomous", env={"TMPDIR": str(scratch)}
    )
    wait_for(lambda: ledger(project))
    assert agentkit.json("runs", "list")[0]["status"] == "running"
    process.kill()
    process.wait()
    wait_for(lambda: not processes_in(project) and not list(scratch.iterdir()))
    assert len(model.requests) == 1

    for name in ("conversation.jsonl", "transcript.jsonl"):
        with (only_run(project) / name).open("a") as file:
            file.write('{"type": "assis')
    moved = project.rename(tmp_path / "moved")
    shutil.rmtree(home)
    home.mkdir()
    (listed,) = agentkit.json("runs", "list", cwd=moved)
    assert listed["status"] == "interrupted"
    assert listed["usage"]["cost_usd"] >= 0.1
    # With the user's own folder gone, nothing shows that autonomous mode was their choice.
    assert "begun elsewhere" in agentkit("resume", "last", "Go on.", cwd=moved, code=2).stderr
    assert (
        agentkit("resume", "last", "Go on.", "--mode", "autonomous", cwd=moved).stdout
        == "Carried on.\n"
    )
    assert ledger(moved) == ["order tea"]
    assert "Order tea." in json.dumps(model.requests[1])
    assert agentkit.json("runs", "show", "last", cwd=moved)["conversation"][1]["text"] == "Go on."


def test_park_then_answer_from_a_new_process(agentkit, model, project):
    model.add(call("order", item="gin"), "Ordered.")
    done = agentkit("run", "shop", "Go.", code=5)
    run = only_run(project).name
    assert (done.stdout, processes_in(project), ledger(project)) == ("", [], [])
    assert f"agentkit answer {run} yes" in done.stderr
    assert "? Allow order? item: gin" in agentkit("runs", "list").stdout
    agentkit("runs", "prune", "--older-than", "0")
    agentkit("answer", run, "yes", "--question", "q-earlier", code=2)
    printed = done.stderr.partition("To answer: agentkit ")[2].splitlines()[0].split()
    assert agentkit(*printed).stdout == "Ordered.\n"
    assert "no open question" in agentkit("answer", run, "yes", code=2).stderr
    assert ledger(project) == ["order gin"]


def test_an_approved_call_cut_off_by_kill_9_is_never_repeated(agentkit, model, project):
    model.add(call("order", takes=100), "Carried on.")
    agentkit("run", "shop", "Go.", code=5)
    process = agentkit.start("answer", "last", "yes")
    wait_for(lambda: ledger(project))
    process.kill()
    process.wait()
    agentkit("answer", "last", "yes", code=2)
    assert agentkit("resume", "last", "Go on.", "--mode", "autonomous").stdout == "Carried on.\n"
    assert ledger(project) == ["order tea"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_waiting_run_takes_its_answer_alive_or_dead(agentkit, model, project, is_killed):
    model.add(call("order"), "Ordered.")
    process = agentkit.start("run", "shop", "Go.", "--on-ask", "wait")
    wait_for(lambda: list(project.glob(".agentkit/runs/*/question.json")))
    if is_killed:
        process.kill()
        process.wait()
    answered = agentkit("answer", "last", "yes")
    assert (answered.stdout if is_killed else process.communicate()[0]) == "Ordered.\n"
    assert ledger(project) == ["order tea"]


def test_a_nightly_job_that_is_refused_never_exits_0(agentkit, model):
    model.add(call("order"), "All fine!", call("scrap"), "All fine!")
    assert agentkit.json("run", "shop", "Go.", "--on-ask", "deny", code=6)["status"] == "refused"
    assert agentkit("run", "shop", "Go.", "--mode", "autonomous", code=6).stdout == "All fine!\n"


def test_prune_deletes_only_what_it_is_asked_to(agentkit, model, project):
    model.add("Done.")
    agentkit("run", "shop", "Go.")
    for harmless in (
        ["--help"],
        [],
        ["--older-than", "0", "--dry-run"],
        ["--older-than", "0", "--keep", "1"],
    ):
        agentkit("runs", "prune", *harmless)
    assert "Usage" in agentkit("runs", "prune", "--older-than", "0", "--dryrun", code=2).stderr
    run = only_run(project).name
    assert agentkit("runs", "prune", "--older-than", "0").stdout == f"{run}\n"
    assert agentkit.json("runs", "list") == []


def test_prunes_at_the_same_time_share_the_work(agentkit, model, project):
    model.add("Done.")
    agentkit("run", "shop", "Go.", "--each", input="tea\n")
    original = only_run(project)
    for number in range(300):
        shutil.copytree(original, original.with_name(f"20260101-000000-{number:09}"))
    ids = sorted(folder.name for folder in original.parent.iterdir())
    (original.parent / ".deleted-by-a-prune-that-was-killed").mkdir()

    prunes = [agentkit.start("runs", "prune", "--older-than", "0") for _ in range(3)]
    outputs = [process.communicate() for process in prunes]
    assert [process.returncode for process in prunes] == [0, 0, 0], outputs
    assert sorted(id for printed, _err in outputs for id in printed.split()) == ids
    assert list(original.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "said"), [("{", "damaged"), ('{"format": 99}', "newer agentkit")]
)
def test_a_record_that_cannot_be_read_is_reported_and_kept(agentkit, model, project, content, said):
    folder = project / ".agentkit/runs/20260101-000000-000abcdef"
    folder.mkdir(parents=True)
    (folder / "run.json").write_text(content)
    assert said in agentkit("resume", "last", "Go.", code=2).stderr
    agentkit("runs", "prune", "--older-than", "0")
    assert (folder / "run.json").read_text() == content
