import asyncio
import dataclasses
import json
import os

import pytest

import agentkit
from agentkit import RunBusyError, Session, UsageError
from agentkit.runs import find_run, list_runs
from agentkit.testing import ScriptedModel, call, failure, rehearse, reply
from tests.support.command import processes_in
from tests.support.sessions import Person, Plain, finish, in_loop
from tests.support.shop import Shop, ledger


def test_events_come_in_order_and_are_frozen():
    run = rehearse(
        Shop, "Go.", script=[reply("Looking.", call("stock")), "Done."], writable_dirs="out"
    )
    types = ["start", "text", "tool_call", "tool_result", "text", "result"]
    assert [event.type for event in run.events] == types
    assert (run.result.text, run.result.usage.input_tokens) == ("Done.", 200)
    with pytest.raises(dataclasses.FrozenInstanceError):
        run.result.status = "failed"


@in_loop
async def test_one_process_holds_sessions_that_share_nothing(tmp_path):
    async def talk(name, said):
        (project := tmp_path / name).mkdir()
        with ScriptedModel([call("order", item=name), name]) as model:
            env = {**model.env, "HOME": str(tmp_path), "AGENTKIT_HOME": str(tmp_path / "home")}
            async with Session.open(Shop, project=project, asker=Person(said), env=env) as session:
                return (await finish(session.send("Go."))).text, ledger(project)

    assert await asyncio.gather(talk("a", "yes"), talk("b", "no")) == [
        ("a", ["order a"]),
        ("b", []),
    ]


@in_loop
async def test_mode_model_and_facts_change_live(project, model):
    model.add(call("note"), "One.", call("note"), "Two.")
    async with Session.open(Shop, project=project) as session:
        await finish(session.send("Go."))
        await session.set_mode("plan")
        await session.set_model("haiku")
        await session.observe("The van is late.")
        assert len((await finish(session.send("Again."))).denials) == 1
        with pytest.raises(UsageError, match="neither entered nor left"):
            await session.set_mode("autonomous")
        status = await session.status()
    assert (status.mode, status.model, status.context_tokens) == ("plan", "haiku", 120)
    assert "opus" in status.models
    assert "haiku" in model.requests[-1]["model"]
    assert "The van is late." in model.sent
    assert "You are in plan mode" in model.sent
    assert processes_in(project) == []


@in_loop
async def test_an_approved_plan_goes_back_to_the_mode_that_it_came_from(project, model):
    model.add(*[call("present_plan", plan="Note it.")] * 3, call("note"), "Done.")
    person = Person("add a step", "cancel", "yes", "yes")
    async with Session.open(Shop, project=project, asker=person, mode="interactive") as session:
        await session.set_mode("plan")
        await finish(session.send("Plan."))
        assert (await session.status()).mode == "interactive"
    assert [question.kind for question in person.asked] == ["plan"] * 3 + ["approval"]
    assert "add a step" in model.sent
    assert "cancelled the plan" in model.sent
    assert ledger(project) == ["note tea"]


def test_the_asking_tools_speak_in_the_agents_words_and_are_absent_when_autonomous():
    texts = {
        "approval_texts": {"title": "Publish?", "yes": "Publish", "description": "Before a post."},
        "manual_intervention": {"title": "Log in", "detail": "In the open window."},
    }
    agent = type("Worded", (Plain,), texts)
    script = [call("request_approval", summary="A post."), call("request_manual_step"), "Done."]
    run = rehearse(agent, "Go.", script=script, answers=["publish", "2"])
    assert [(q.title, q.kind) for q in run.questions] == [
        ("Publish?", "approval"),
        ("Log in", "manual"),
    ]
    assert [c.text for c in run.calls] == ["The person said yes", "The person gave up (no)."]
    assert "Before a post." in run.sent
    assert not rehearse(agent, "Go.", script=["Done."], mode="autonomous").requests[0]["tools"]


@in_loop
async def test_call_tool_goes_through_the_gate_with_no_model(project, model):
    async with Session.open(Shop, project=project) as session:
        assert (await session.call_tool("stock", item="gin")).text == "did stock gin"
        assert (await session.call_tool("order")).status == "denied"
        assert session.question is None
        with pytest.raises(UsageError, match="Did you mean 'stock'"):
            await session.call_tool("stok")
    assert model.requests == []


@in_loop
async def test_leaving_a_turn_early_interrupts_it_and_the_session_goes_on(project, model):
    model.add(call("order", takes=60), "Still here.")
    async with Session.open(Shop, project=project, mode="autonomous") as session:
        async for event in session.send("Go."):
            if event.type == "tool_call":
                break
        assert (await finish(session.send("Hello?"))).text == "Still here."


@in_loop
async def test_a_run_is_held_by_one_session_and_an_unused_one_is_not_kept(project, model):
    async with Session.open(Shop, project=project) as session:
        with pytest.raises(RunBusyError, match="open in another process"):
            await Session.resume(session.id, agent=Shop, project=project).__aenter__()
    assert list(list_runs(project)) == []


@in_loop
async def test_a_resume_gets_the_conversation_and_the_prompt_as_it_now_is(project, model):
    model.add("First answer.", "Second answer.")
    async with Session.open(Shop, project=project) as session:
        first = await finish(session.send("First question."))
    async with Session.resume(
        "last", agent=Shop, project=project, config={"store": "Bean"}
    ) as session:
        second = await finish(session.send("Second question."))
    request = json.dumps(model.requests[1])
    assert all(text in request for text in ("First question.", "First answer.", "stock for Bean"))
    assert second.usage.cost_usd == pytest.approx(2 * first.usage.cost_usd)
    assert [m.role for m in find_run("last", project).conversation()] == ["user", "assistant"] * 2


@pytest.mark.parametrize(
    ("script", "status", "said", "http_status", "retryable"),
    [
        ([failure(500, times=1), "Recovered."], "done", None, None, False),
        ([failure(529, "Busy.")], "provider_error", "529", 529, True),
        ([failure(429, "Slow down.")], "provider_error", "Slow down.", 429, True),
        ([failure(400, "Bad request.")], "provider_error", "Bad request.", 400, False),
        ([failure(401)], "provider_error", "credentials", 401, False),
        ([" "] * 4, "failed", "without an answer", None, False),
    ],
)
def test_the_status_tells_the_truth(script, status, said, http_status, retryable):
    result = rehearse(Plain, "Go.", script=script).result
    assert (result.status, result.http_status, result.retryable) == (status, http_status, retryable)
    assert said in result.error if said else result.error is None


def test_a_service_that_cannot_be_reached_is_worth_retrying(project):
    with ScriptedModel() as gone:
        env = {**os.environ, **gone.env}
    result = agentkit.run(Plain, "Go.", project=project, env=env, provider={"max_retries": 0})
    assert (result.status, result.http_status, result.retryable) == ("provider_error", None, True)


@in_loop
async def test_the_error_names_the_time_limit_that_ran_out(project, model):
    model.add(reply("Never.", delay=100))
    async with Session.open(Plain, project=project, timeout=600) as session:
        result = await finish(session.send("Go.", timeout=2))
    assert result.error == "The time limit of 2 s ran out."


@in_loop
async def test_a_closed_session_does_nothing(project, model):
    model.add("One.", "Two.")
    async with Session.open(Shop, project=project) as closed:
        await finish(closed.send("Go."))
        unread = closed.send("Never read until it is too late.")
    async with Session.resume("last", agent=Shop, project=project) as session:
        cost = (await finish(session.send("Again."))).usage.cost_usd

    for late in (
        closed.call_tool("stock"),
        closed.observe("The van is late."),
        closed.set_mode("plan"),
        closed.set_model("haiku"),
        closed.undo(),
        closed.until_wanted(),
        finish(unread),
    ):
        with pytest.raises(UsageError, match="closed"):
            await late
    assert (find_run("last", project).usage.cost_usd, ledger(project)) == (cost, [])


def test_an_engine_that_dies_fails_the_turn(project, model):
    class Killing(Plain):
        @agentkit.tool(effect="read")
        def kill(self):
            (engine,) = processes_in(project)  # This test's session started it.
            os.kill(engine, 9)

    model.add(call("kill"))
    result = agentkit.run(Killing, "Go.", project=project)
    assert (result.status, "The engine stopped" in result.error) == ("failed", True)
    assert result.usage.cost_usd > 0
