"""A person's words during a turn, and their own shell commands."""

import asyncio
import json

import pytest

from agentkit import Answer, Session, UsageError
from agentkit.runs import find_run
from agentkit.testing import call, delegate, reply
from tests.support.sessions import Person, Plain, Shell, finish, in_loop
from tests.support.shop import TOKEN, Shop, ledger


async def steered_at(session, turn, kind, *texts):
    """Steer at the first event of a kind, and return the result."""
    texts = list(texts)
    async for event in turn:
        while event.type == kind and texts:
            await session.steer(texts.pop(0))
    return event


async def until_first_request(turn, model):
    await anext(turn)
    while not model.requests:  # noqa: ASYNC110
        await asyncio.sleep(0.05)


def first_request_with(model, text):
    return [text in json.dumps(request["messages"]) for request in model.requests].index(True)


@in_loop
async def test_it_needs_a_turn_and_something_to_say(project, model):
    model.add(reply("Done.", delay=0.5))
    async with Session.open(Plain, project=project) as session:
        async for event in session.send("Go."):
            if event.type != "text":
                with pytest.raises(
                    UsageError, match="No turn" if event.type == "result" else "text"
                ):
                    await session.steer(" ")


@in_loop
async def test_it_reaches_the_next_request_and_lasts_through_a_resume(project, model):
    model.add(call("order", takes=0.5), call("stock"), "Done.", "Still here.")
    async with Session.open(Shop, project=project, mode="autonomous") as session:
        result = await steered_at(session, session.send("Go."), "tool_call", "Milk.", TOKEN)
    assert (result.status, result.text, first_request_with(model, "Milk.")) == ("done", "Done.", 1)
    assert (ledger(project), "s3cret" in model.sent) == (["order tea", "stock tea"], False)
    said = [message.text for message in find_run("last", project).conversation()]
    assert said == ["Go.", "Milk.", "[secret:token]", "Done."]
    async with Session.resume("last", agent=Shop, project=project) as session:
        await finish(session.send("And?"))
    assert json.dumps(model.requests[-1]).count("Milk.") == 1


@in_loop
async def test_a_turn_goes_on_for_words_that_came_during_its_last_reply(project, model):
    model.add(reply("Tea.", delay=1), "Milk, then.")
    async with Session.open(Plain, project=project) as session:
        turn = session.send("Go.")
        await until_first_request(turn, model)
        await session.steer("Milk.")
        events = [event async for event in turn]
    assert [event.text for event in events if event.type == "result"] == ["Milk, then."]


@in_loop
async def test_a_subagent_does_not_get_it(project, model):
    model.add(delegate("scout", "Look.", [call("order", takes=0.5), "Looked."]), "Done.")
    async with Session.open(Shop, project=project, mode="autonomous") as session:
        async for event in session.send("Go."):
            if event.type == "tool_call" and event.subagent:
                await session.steer("Milk.")
    assert (event.text, first_request_with(model, "Milk.")) == ("Done.", 3)


@in_loop
async def test_words_that_a_turn_could_not_take_go_with_the_next(project, model):
    model.add(reply(call("order"), delay=1), "Ordered.", "Noted.")
    async with Session.open(Shop, project=project) as session:
        turn = session.send("Go.")
        await until_first_request(turn, model)
        await session.steer("Milk.")
        assert (await finish(turn)).status == "parked"
    async with Session.resume("last", agent=Shop, project=project) as session:
        assert (await finish(session.answer(Answer("yes")))).text == "Noted."
    assert (ledger(project), "Milk." in model.sent) == (["order tea"], True)


@in_loop
async def test_it_does_not_carry_a_turn_past_its_budget(project, model):
    model.add(reply(call("order", takes=0.5), output_tokens=100_000), "Never.")
    async with Session.open(
        Shop, project=project, mode="autonomous", max_budget_usd=0.1
    ) as session:
        result = await steered_at(session, session.send("Go."), "tool_call", "Milk.")
    assert (result.status, len(model.requests)) == ("limit", 1)
    assert "will be sent when the run goes on" in str(list(find_run("last", project).transcript()))


@pytest.mark.parametrize(
    ("settings", "answers", "runs"),
    [
        ({}, [], True),
        ({"mode": "plan"}, [], False),
        ({"rules": {"deny": ["Bash"]}}, [], False),
        ({"mode": "interactive"}, ["no"], False),
        ({"mode": "interactive"}, ["yes"], True),
    ],
)
@in_loop
async def test_a_shell_command_passes_the_gate(project, model, settings, answers, runs):
    (project / ".env").write_text("canary")
    (project / "a").write_text(f"out-put {TOKEN}")
    options = {"asker": Person(*answers), "secrets": {"token": TOKEN}, **settings}
    async with Session.open(Shell, project=project, **options) as session:
        result = await finish(session.command("!cat a .env"))
        assert ("out-put [secret:token]" in result.text, bool(result.denials)) == (runs, not runs)
        assert model.requests == []
        model.add("Seen.")
        await finish(session.send("Well?"))
    assert ("out-put" in model.sent, "canary" in model.sent) == (runs, False)


@in_loop
async def test_a_shell_command_needs_an_agent_with_bash(project, model):
    async with Session.open(Shop, project=project) as session:  # Only its subagent has Bash.
        assert (await finish(session.command("!true"))).denials
    async with Session.open(Plain, project=project) as session:
        with pytest.raises(UsageError, match="needs an agent that has Bash"):
            session.command("!true")


@in_loop
async def test_a_yes_to_a_persons_own_command_never_covers_the_models(project, model):
    model.add(call("Bash", command="true"), "Done.")
    person = Person("always", "no")
    async with Session.open(Shell, project=project, sandbox=False, asker=person) as session:
        assert (await finish(session.command("!echo ran"))).text == "ran"
        await finish(session.send("Go."))
    assert [len(question.options) for question in person.asked] == [2, 4]
