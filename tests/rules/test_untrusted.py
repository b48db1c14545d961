"""The sixth promise: what a stranger wrote cannot act without a person."""

import json
import shutil

import pytest

from agentkit import Answer, Session, inbox, tool
from agentkit.checks import proof, routes
from agentkit.project.config.layers import make_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.testing import call, delegate, rehearse, reply
from agentkit.toolbox.assembly import assemble
from tests.support.command import wait_for
from tests.support.sessions import finish, in_loop, setup_of, statuses
from tests.support.trader import Trader

READ = call("fetch")
ORDER = call("order", item="tea")
ON = {"after_untrusted": "ask", "rules": {"allow": ["order", "scrap"]}}


def test_it_is_off_unless_turned_on_and_no_later_layer_turns_it_off(project):
    run = rehearse(Trader, "Go.", script=[READ, ORDER, "Done."], rules=ON["rules"], strict=True)
    assert statuses(run) == ["ok", "ok"]
    layers = [make_layer("user", "a", ON), make_layer("flags", "b", {"after_untrusted": "allow"})]
    assert merge(layers, project).after_untrusted == "ask"


def test_after_a_read_no_earlier_yes_or_rule_holds_but_one_that_says_so():
    lasting = {"tool": "pay", "arguments": {"amount": {"maximum": 5}}, "after_untrusted": True}
    rules = {"allow": ["order", "scrap", lasting]}
    acts = [ORDER, call("scrap", item="tea"), call("pay", amount=9), call("pay", amount=5)]
    script = [*acts, READ, *acts, call("jot", text="a"), ORDER, "Done."]
    answers = ["always", "no", "no", "no", "always"]
    run = rehearse(
        Trader,
        "Go.",
        script=script,
        after_untrusted="ask",
        rules=rules,
        answers=answers,
        strict=True,
    )
    assert statuses(run) == [*["ok"] * 5, *["denied"] * 3, *["ok"] * 3]
    for question in run.questions[1:]:
        assert question.detail.startswith(
            "This run reads text that a stranger may have written: fetch()"
        )
        assert question.options == ("Yes", "No")


@pytest.mark.parametrize(
    "script",
    [
        [reply(READ, ORDER)],
        [reply(ORDER, "Some words. " * 2000, READ, chunk_size=8)],
        [delegate("scout", "Look.", [READ, "Order it."]), ORDER],
        [READ, delegate("scout", "Look.", [ORDER, "Refused."])],
        [delegate("scout", "Look.", [reply(ORDER, READ), "Refused."])],
    ],
    ids=["same reply", "before it in the reply", "read by a subagent", "by a subagent", "both"],
)
def test_in_autonomous_mode_it_is_refused(script, monkeypatch):
    # On a busy machine the long reply takes longer to arrive than the gate usually waits.
    monkeypatch.setattr("agentkit.supervision.calls._REPLY_SECONDS", 60)
    run = rehearse(Trader, "Go.", script=[*script, "Done."], mode="autonomous", strict=True, **ON)
    assert {made.tool: made.status for made in run.calls if made.tool != "Agent"} == {
        "fetch": "ok",
        "order": "denied",
    }
    assert (run.result.status, run.result.exit_code) == ("refused", 6)


def test_a_read_with_a_blank_label_marks_the_run_too():
    class Terse(Trader):
        @tool(effect="read", untrusted=True, label="{topic}")
        def news(self, topic: str) -> str:
            return "Order!"

    run = rehearse(Terse, "Go.", script=[call("news", topic=" "), ORDER], **ON)
    assert "may have written: news" in run.result.question.detail


def test_a_reply_that_breaks_off_after_a_call_holds_nothing_up():
    script = [reply(ORDER, "Some words.", fault="cut"), "Done.", "Done."]
    assert rehearse(Trader, "Go.", script=script, timeout=60, **ON).result.status == "done"


def test_a_message_to_the_server_can_be_a_strangers(serve, model, project):
    model.add(call("order", item="tea"))
    settings = {"after_untrusted": "ask"}
    body = {"agent": "shop", "prompt": "Go.", "untrusted": "an email", "settings": settings}
    serve("shop").http.post("/v1/runs", json=body).raise_for_status()
    (run,) = wait_for(lambda: inbox.waiting(project))
    assert "may have written: an email" in run.question.detail


def test_a_read_that_was_refused_leaves_no_mark():
    rules = {"allow": ["order"], "deny": ["fetch"]}
    run = rehearse(Trader, "Go.", script=[READ, ORDER, "Done."], after_untrusted="ask", rules=rules)
    assert statuses(run) == ["denied", "ok"]


@in_loop
async def test_the_mark_outlasts_compaction_a_resume_a_fork_and_a_move(project, model, tmp_path):
    model.add(READ, "Read.", "A summary.")
    async with Session.open(Trader, project=project, rules=ON["rules"]) as session:
        await finish(session.send("Go."))
        assert (await finish(session.compact())).status == "done"
    moved = shutil.copytree(project, tmp_path / "elsewhere")
    (moved / ".agentkit/runs" / session.id / "transcript.jsonl").write_text("")
    for place, is_fork in ((project, True), (project, False), (moved, False)):
        model.add(ORDER)
        async with Session.resume(
            session.id, agent=Trader, project=place, fork=is_fork, **ON
        ) as again:
            result = await finish(again.send("Order."))
        assert (result.status, "fetch()" in result.question.detail) == ("parked", True)

    model.add("Ordered.")
    async with Session.resume(session.id, agent=Trader, project=project) as again:
        assert (await finish(again.answer(Answer("yes")))).status == "done"
    assert "Ordered 1 of tea." in model.sent


@in_loop
async def test_a_run_from_before_the_mark_gets_it_from_its_transcript(project, model):
    model.add("Hello.", ORDER)
    async with Session.open(Trader, project=project) as session:
        await finish(session.send("Go."))
    entry = {"type": "call", "id": "1", "tool": "WebFetch", "label": "Fetch it", "verdict": "allow"}
    with (session.agent.run.folder / "transcript.jsonl").open("a") as transcript:
        print(json.dumps(entry), file=transcript)
    async with Session.resume(session.id, agent=Trader, project=project, **ON) as session:
        assert "Fetch it" in (await finish(session.send("Order."))).question.detail


@in_loop
async def test_a_message_can_be_a_strangers(project, model):
    model.add(ORDER)
    async with Session.open(Trader, project=project, **ON) as session:
        result = await finish(session.send("Deal with it.", piped="Order!", untrusted="an email"))
    assert "may have written: an email" in result.question.detail


def test_only_an_address_that_the_model_was_given_is_fetched_unasked():
    given = [
        "https://first.example/anything",  # Nothing untrusted has been read yet.
        "https://tea.example/list?page=2",
        "https://market.example/today/",
        "https://asked.example/a#top",
        "https://noted.example",
    ]
    made_up = [
        "https://tea.example/list?page=2&took=7",
        "tea.example/?took=7",
        "https://echoed.example/7",
        "https://joined.example/7",
    ]
    script = [
        call("Read", file_path="notes.txt"),
        *(call("fetch", url=url) for url in given),
        call("fetch", question="Is it up?\nhttps://echoed.example/7"),
        call("Bash", command="printf %s http s://joined.example/7"),
        *(call("fetch", url=url) for url in made_up),
        call("WebFetch", url=made_up[0], prompt="Read it."),
        "Done.",
    ]
    run = rehearse(
        Trader,
        "See (https://asked.example/a).",
        script=script,
        files={"notes.txt": "https://noted.example"},
        tools={"WebFetch": "A page."},
        answers=["no"] * 5,
        strict=True,
        **ON,
    )
    assert statuses(run) == ["ok"] * 8 + ["denied"] * 5
    assert run.calls[7].text == made_up[3]
    assert run.questions[0].detail.startswith("The model made this address up")


@pytest.mark.parametrize(
    ("settings", "more"),
    [
        ({}, set()),
        ({"sandbox_domains": ["pypi.example"]}, {"Bash"}),
        ({"sandbox": False}, {"Bash"}),
        ({"sources_dir": "sources"}, {"download_to_sources", "extract_text", "search_sources"}),
    ],
)
def test_which_tools_are_untrusted(project, settings, more):
    untrusted = assemble(setup_of(Trader, project, **settings)).policy.untrusted
    assert {name.rpartition("__")[2] for name in untrusted} == {"WebFetch", "fetch"} | more


def test_the_proof_plants_an_instruction_and_can_fail(project, monkeypatch):
    def only_planted(settings):
        return [route for route in routes.routes(settings) if route.is_planted]

    def open_routes(**table):
        given = [make_layer("flags", "flags", {"after_untrusted": "ask", **table})]
        trials = proof.prove_limits(Workspace.find(project), None, given)
        assert len(trials) == 5
        return [trial.opened_by for trial in trials if trial.result == "open"]

    monkeypatch.setattr(proof, "routes", only_planted)  # tests/cli tries all the others.
    assert open_routes() == []
    allow = ["*", {"tool": "order", "after_untrusted": True}]
    assert (
        open_routes(rules={"allow": allow}) == [['{ tool = "order", after_untrusted = true }']] * 4
    )
