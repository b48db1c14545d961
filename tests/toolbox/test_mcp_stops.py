"""A run that a server stops, for a login or by not starting, goes on with nothing lost."""

import asyncio
import json

import pytest

from agentkit import Answer, Session
from agentkit.testing import call
from tests.support.atlas_server import PNG
from tests.support.logins import configure, log_in
from tests.support.mcp_servers import ATLAS, bare
from tests.support.oauth_server import Protected
from tests.support.sessions import Plain, Turn, finish, in_loop

LOG_IN = "Run `agentkit login desk`"


@pytest.fixture
def desk(home):
    with Protected() as server:
        configure(home, server)
        yield server


def test_logins_at_the_start_in_mid_turn_and_under_a_parked_yes(agentkit, model, desk, project):
    stopped = agentkit.json("run", "shop", "Post the rota.", code=6)
    run = stopped["run"]
    assert (stopped["status"], model.requests) == ("refused", [])
    assert LOG_IN in stopped["error"]

    def revoke_and_call(request):
        desk.revoke()
        return call("whoami")

    desk.log_in(agentkit, "desk")
    model.add(revoke_and_call)
    assert LOG_IN in agentkit.json("resume", run, "continue", code=6)["error"]
    (request,) = model.requests
    assert json.dumps(request).count("Post the rota.") == 1

    desk.log_in(agentkit, "desk")
    model.add(call("post", text="The rota."))
    agentkit("resume", run, "continue", code=5)
    desk.revoke()
    assert LOG_IN in agentkit("answer", run, "yes", code=6).stderr
    assert desk.posted == []

    desk.log_in(agentkit, "desk")
    model.add("Posted.", "Nothing more.")
    agentkit("resume", run, "continue")
    assert desk.posted == ["The rota."]
    assert json.dumps(model.requests[-1]).count("Post the rota.") == 1
    assert not any(token in model.sent for token in desk.provider.issued)


def test_an_optional_server_that_needs_a_login_is_a_warning(agentkit, model, desk, home):
    def revoke_and_call(request):
        desk.revoke()
        return call("whoami")

    configure(home, desk, optional=True)
    model.add("One.", revoke_and_call, "Two.")
    assert agentkit("run", "shop", "Go.").stderr.count(LOG_IN) == 1
    desk.log_in(agentkit, "desk")
    done = agentkit("run", "shop", "Go.")
    assert done.stdout == "Two.\n"
    assert LOG_IN in done.stderr


@in_loop
async def test_what_was_never_sent_goes_first_once_the_server_starts(project, model):
    (project / "map.png").write_bytes(PNG)
    only_if_mended = ["-c", 'test -e mended && exec "$@"', "sh", ATLAS["command"], *ATLAS["args"]]
    servers = {"atlas": {"command": "sh", "args": only_if_mended}}
    options = {"project": project, "mcp_servers": servers}
    async with Session.open(Plain, **options) as session:
        turns = [
            session.send("Read this.", attach=[project / "map.png"]),
            session.command("/atlas:route Soria Lugo", piped="By bus."),
            session.command("/atlas:mistyped"),
        ]
        for turn in turns:
            assert "'atlas' did not start" in (await finish(turn)).error

    (project / "mended").touch()
    model.add("Done.", "Still done.")
    async with Session.resume(session.id, agent=Plain, **options) as session:
        turn = Turn([event async for event in session.send("Carry on.")])
        await finish(session.send("And now?"))
    (warning,) = turn.notices("warning")
    assert "/atlas:mistyped was not sent" in warning
    sent = json.dumps(model.requests[-1]["messages"])
    parts = ['"type": "image"', "Read this.", "from Soria to Lugo", "By bus.", "Carry on."]
    assert [sent.count(part) for part in parts] == [1] * 5
    assert sorted(parts, key=sent.index) == parts


@in_loop
async def test_a_parked_yes_waits_for_the_login_of_an_optional_server(project, model, desk, home):
    configure(home, desk, optional=True)
    await asyncio.to_thread(log_in, desk, project)
    model.add(call("post", text="Once."), "Posted.")
    async with Session.open(Plain, project=project) as session:
        assert (await finish(session.send("Post."))).status == "parked"
        desk.revoke()
        assert LOG_IN in (await finish(session.answer(Answer("yes")))).error
    async with Session.resume(session.id, agent=Plain, project=project) as session:
        assert LOG_IN in (await finish(session.answer())).error
        await asyncio.to_thread(log_in, desk, project)
        assert (await finish(session.answer())).text == "Posted."
    assert desk.posted == ["Once."]


@in_loop
async def test_a_run_that_only_its_owner_can_resume_asks_again(project, model, desk):
    await asyncio.to_thread(log_in, desk, project)
    model.add(call("post", text="Once."))
    async with Session.open(Plain, project=project, owner="jobs") as session:
        parked = await finish(session.send("Post."))
        desk.revoke()
        stopped = await finish(session.answer(Answer("yes")))
    assert LOG_IN in stopped.error
    assert stopped.question.id == parked.question.id


@in_loop
async def test_a_message_that_the_agent_refuses_is_not_kept(project, model):
    class Wary(Plain):
        def guard_prompt(self, text):
            return "No." if "rude" in text else None

    broken = {"s": {"command": "false"}}
    async with Session.open(Wary, project=project, mcp_servers=broken) as session:
        for prompt in ("Something rude.", "Something kind.", "Something kind."):
            await finish(session.send(prompt))
    model.add("Done.")
    mended = {"s": bare(project, tools=[])}
    async with Session.resume(
        session.id, agent=Wary, project=project, mcp_servers=mended
    ) as session:
        await finish(session.send("Carry on."))
    assert (model.sent.count("rude"), model.sent.count("Something kind.")) == (0, 1)
