"""A yes covers what was shown, with the changes that came with it."""

import json
import math

import pytest

from agentkit import Answer, Session, UsageError, inbox
from agentkit.events import to_dict
from agentkit.runs import find_run
from agentkit.testing import call, delegate
from tests.support.grocer import grocer
from tests.support.sessions import finish, in_loop
from tests.support.shop import Shop, ledger

YES = Answer("yes")
ASKS_TO_WRITE = {"writable_dirs": ["."], "rules": {"ask": ["Write", "Edit"]}}


async def begin(agent, project, **options):
    async with Session.open(agent, project=project, **options) as session:
        return await finish(session.send("Go."))


async def answer(agent, project, given=YES, **options):
    async with Session.resume("last", agent=agent, project=project, **options) as session:
        return await finish(session.answer(given))


@pytest.fixture
def installed(install):
    install("grocer", "from tests.support.grocer import agentkit_agents")


@pytest.mark.parametrize("in_subagent", [False, True])
@in_loop
async def test_a_file_that_appears_after_the_question_is_asked_about(project, model, in_subagent):
    write = call("Write", file_path="a.txt", content="the model's")
    if in_subagent:
        model.add(delegate("scout", "Write.", [write, "Stopped."]))
    model.add(write, "Done.")
    first = await begin(Shop, project, **ASKS_TO_WRITE)
    (project / "a.txt").write_text("mine")

    second = await answer(Shop, project)
    assert (second.status, (project / "a.txt").read_text()) == ("parked", "mine")
    assert second.question.id != first.question.id
    assert "-mine" in second.question.detail

    assert (await answer(Shop, project)).status == "done"
    assert (project / "a.txt").read_text() == "the model's"


@in_loop
async def test_an_edit_of_a_file_that_has_changed_is_asked_again(project, model):
    (project / "a.txt").write_text("one\n")
    edit = call("Edit", file_path="a.txt", old_string="one", new_string="1")
    model.add(call("Read", file_path="a.txt"), edit, "Done.")
    await begin(Shop, project, **ASKS_TO_WRITE)
    (project / "a.txt").write_text("one\nmine\n")
    assert (await answer(Shop, project)).status == "parked"
    assert (project / "a.txt").read_text() == "one\nmine\n"
    assert (await answer(Shop, project)).status == "done"
    assert (project / "a.txt").read_text() == "1\nmine\n"


@in_loop
async def test_a_write_over_a_file_that_has_changed_goes_back_to_the_model(project, model):
    (project / "a.txt").write_text("one\n")
    rewrite = [call("Read", file_path="a.txt"), call("Write", file_path="a.txt", content="1\n")]
    model.add(*rewrite, *rewrite)
    await begin(Shop, project, **ASKS_TO_WRITE)
    (project / "a.txt").write_text("one\nmine\n")
    assert "-mine" in (await answer(Shop, project)).question.detail
    assert "modified since read" in model.sent
    assert (project / "a.txt").read_text() == "one\nmine\n"


@in_loop
async def test_a_file_that_changes_while_a_person_reads_is_asked_about(project, model):
    class Slow:
        def __init__(self):
            self.details = []

        async def ask(self, question):
            self.details.append(question.detail)
            (project / "a.txt").write_text("mine")
            return Answer("yes" if len(self.details) == 1 else "no")

    model.add(call("Write", file_path="a.txt", content="the model's"), "Done.")
    person = Slow()
    await begin(Shop, project, asker=person, **ASKS_TO_WRITE)
    assert ["-mine" in detail for detail in person.details] == [False, True]
    assert (project / "a.txt").read_text() == "mine"


@pytest.mark.parametrize("mode", ["guided", "autonomous"])
@in_loop
async def test_defaults_are_shown_and_a_new_one_is_asked_about(project, model, mode):
    model.add(call("order", item="milk"), "Done.")
    first = await begin(grocer(1), project)
    assert first.question.arguments == {"item": "milk", "units": 1, "delivery": None}
    assert "units: 1\n" in first.question.detail

    second = await answer(grocer(500), project, mode=mode)
    assert (second.question.arguments["units"], ledger(project)) == (500, [])
    assert (await answer(grocer(500), project)).status == "done"
    assert ledger(project) == ["500 milk"]


@in_loop
async def test_a_nested_default_counts_too(project, model):
    model.add(call("order", item="milk", delivery={"to": "home"}))
    first = await begin(grocer(), project)
    assert first.question.arguments["delivery"] == {"to": "home", "express": False}
    second = await answer(grocer(default_express=True), project)
    assert (second.question.arguments["delivery"]["express"], ledger(project)) == (True, [])


@in_loop
async def test_an_argument_that_the_person_set_has_no_default_to_change(project, model):
    model.add(call("order", item="milk"), "Done.")
    await begin(grocer(1), project)
    await answer(grocer(500), project, Answer("yes", arguments={"units": 2}))
    assert ledger(project) == ["2 milk"]


@in_loop
async def test_a_question_that_is_asked_again_keeps_the_changes_and_says_why(project, model):
    model.add(call("order", item="gold"), "Done.")
    await begin(grocer(1), project)
    again = await answer(grocer(2), project, Answer("yes", arguments={"item": "milk"}))
    assert again.question.detail.startswith("item: milk\nunits: 2")
    assert "asked again: units" in str(list(find_run("last", project).transcript()))
    await answer(grocer(2), project)
    assert ledger(project) == ["2 milk"]
    assert 'your call of order: {"item": "milk"}' in model.sent


@pytest.mark.parametrize("holder", ["park", "wait", "job"])
def test_changed_arguments_are_checked_run_recorded_and_told(site, installed, holder):
    site.model.add(call("order", item="milk", units=500), "Done.")
    if holder == "job":
        site.agentkit("jobs", "submit", "grocer", "Go.")
        site.agentkit.start("jobs", "worker")
    else:
        site.agentkit.start("run", "grocer", "Go.", "--on-ask", holder)
    run = site.asking()

    for word, change, why in (
        ("yes", "units=many", "'many' is not of type 'integer'"),
        ("yes", "units=0", "minimum of 0"),
        ("yes", "unit=2", "Did you mean 'units'"),
        ("yes", "units", "KEY=VALUE"),
        ("yes", "item=snow", "out of season"),
        ("no", "units=2", "go with a yes"),
    ):
        assert why in site.agentkit("answer", "last", word, "--arg", change, code=2).stderr
    assert site.asking().question == run.question

    site.agentkit("answer", "last", "yes", "--arg", "units=2", "--arg", "item=007")
    entries = list(site.reaches(run, "done").transcript())
    assert ledger(site.project) == ["2 007"]
    changes = {"units": 2, "item": "007"}
    assert [entry["arguments"] for entry in entries if entry["type"] == "answer"] == [changes]
    assert [entry["arguments"] for entry in entries if entry.get("verdict") == "allow"] == [changes]
    assert f"arguments of your call of order: {json.dumps(changes)}" in site.model.sent


@in_loop
async def test_changed_arguments_are_judged_again(project, model):
    model.add(call("order", item="milk"), "Refused.")
    await begin(grocer(), project)
    result = await answer(grocer(), project, Answer("yes", arguments={"item": "gin"}))
    assert ([denial.reason for denial in result.denials], ledger(project)) == (["No gin here."], [])


@in_loop
async def test_a_change_that_only_the_tool_can_refuse_is_asked_again(project, model):
    model.add(call("order", item="milk"))
    await begin(grocer(), project)  # It is not installed, so the inbox has only its schema.
    inbox.answer("last", Answer("yes", arguments={"item": "snow"}), project=project)
    assert (await answer(grocer(), project, None)).status == "parked"
    notices = [e["text"] for e in find_run("last", project).transcript() if e["type"] == "notice"]
    assert ("out of season" in notices[-1], ledger(project)) == (True, [])


@pytest.mark.parametrize("in_subagent", [False, True])
@in_loop
async def test_the_engines_own_tool_gets_the_changes_within_the_file_scope(
    project, model, in_subagent
):
    write = call("Write", file_path="a.txt", content="draft")
    for path, written in ((".env", []), ("b.txt", ["b.txt"])):
        if in_subagent:
            model.add(delegate("scout", f"For {path}", [write, "Stopped."]))
        model.add(write, "Done.")
        await begin(Shop, project, **ASKS_TO_WRITE)
        await answer(Shop, project, Answer("yes", arguments={"file_path": path, "content": "mine"}))
        assert [file.name for file in project.iterdir() if file.is_file()] == written
    assert (project / "b.txt").read_text() == "mine"
    assert '"content": "mine"' in json.dumps(model.requests[-1]).replace('\\"', '"')
    async with Session.resume("last", agent=Shop, project=project) as session:
        assert await session.undo() == ["b.txt"]


@in_loop
async def test_a_subagents_call_gets_the_changes_and_the_words(project, model):
    model.add(delegate("scout", "Buy.", [call("order", item="gin"), "Stopped."]), "Done.")
    await begin(Shop, project)
    await answer(Shop, project, Answer(picked=[1], words="Less gin.", arguments={"item": "tea"}))
    assert ledger(project) == ["order tea"]
    assert 'your call of order: {"item": "tea"}' in model.sent
    assert "the person said: Less gin." in model.sent


@in_loop
async def test_a_question_of_the_models_own_has_no_arguments_to_change(project, model):
    model.add(call("request_approval", summary="Spend $5."))
    await begin(Shop, project)
    with pytest.raises(UsageError, match="no arguments that can be changed"):
        await answer(Shop, project, Answer("yes", arguments={"summary": "Spend $500."}))


@pytest.mark.parametrize("command", [("run", "grocer", "Go."), ("chat", "grocer")], ids=" ".join)
def test_changing_an_argument_at_the_terminal(terminal, installed, model, project, command):
    model.add(call("order", item="milk", units=500), "All done.")
    screen = terminal(*command)
    if command[0] == "chat":
        screen.see("/help")
        screen.type("Go.\r")
    screen.see("set NAME=VALUE")
    for typed, shown in (
        ("set units=lots", "not of type 'integer'"),
        ("set units=2", "A yes now runs it with units=2"),
        ("1", "All done."),
    ):
        screen.wait(lambda: {"❯", "?"} & set(screen.visible.splitlines()))
        screen.type(f"{typed}\r")
        screen.see(shown)
    assert "Order 2 of milk" in screen.text
    assert ledger(project) == ["2 milk"]


def test_a_change_that_the_server_refuses_is_asked_again(site, installed, serve):
    site.model.add(call("order", item="milk", units=2), "Done.")
    flags = ("--server", serve("grocer").url, "--set", "on_ask=wait")
    done = site.agentkit("chat", "grocer", *flags, input="Go.\nset item=snow\nyes\nyes\n")
    assert "out of season" in done.stdout + done.stderr
    assert ledger(site.project) == ["2 milk"]


@pytest.mark.parametrize(("path", "why"), [("b.txt", "did not show it"), ("b.txt ", "a space")])
@in_loop
async def test_a_changed_path_cannot_land_on_a_file_that_nobody_saw(project, model, path, why):
    (project / "b.txt").write_text("mine")
    model.add(call("Write", file_path="a.txt", content="draft"))
    await begin(Shop, project, **ASKS_TO_WRITE)
    moved = Answer("yes", arguments={"file_path": path})
    with pytest.raises(UsageError, match=why):
        await answer(Shop, project, moved)
    find_run("last", project).post_answer(moved)  # This route checks only the schema.
    assert (await answer(Shop, project, None)).status == "parked"
    assert (project / "b.txt").read_text() == "mine"


@pytest.mark.parametrize("default", [math.inf, math.nan])
@in_loop
async def test_a_default_that_json_lacks_is_shown_as_text(project, model, default):
    model.add(call("order", item="milk"), "Done.")
    parked = await begin(grocer(default), project)
    json.dumps(to_dict(parked), allow_nan=False)
    result = await answer(grocer(default), project, Answer("yes", arguments={"item": "tea"}))
    assert (result.status, ledger(project)) == ("done", [f"{default} tea"])
