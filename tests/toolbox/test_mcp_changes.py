"""Tool lists that change."""

import asyncio
import json
from contextlib import nullcontext

import pytest

from agentkit import Answer, Session
from agentkit.testing import call, rehearse, reply
from tests.support.logins import free_port
from tests.support.mcp_servers import ATLAS, bare, connected, listed, serving
from tests.support.sessions import Plain, finish, in_loop, statuses

ADDS = {"destructiveHint": False}
DESTROYS = {"destructiveHint": True}


def offered(request):
    return {tool["name"] for tool in request["tools"] if "agentkit" not in tool["name"]}


@pytest.mark.parametrize("is_http", [False, True])
def test_a_new_tool_can_be_called_within_the_turn_and_passes_the_gate(is_http):
    port = free_port()
    listening = serving(port, ATLAS["command"], *ATLAS["args"], str(port))
    with listening if is_http else nullcontext() as url:
        server = {"url": f"{url}/mcp"} if is_http else ATLAS
        script = [call("open_sea_charts"), call("tides"), "Done."]
        run = rehearse(Plain, "Go.", script=script, answers=["yes"], mcp_servers={"atlas": server})
    assert offered(run.requests[1]) - offered(run.requests[0]) == {"mcp__atlas__tides"}
    assert [question.tool for question in run.questions] == ["tides"]
    assert run.calls[1].text == "High at noon."
    assert (run.result.status, run.result.text) == ("done", "Done.")


@in_loop
async def test_the_newest_protocol_tells_of_a_change_that_another_client_made(project):
    port = free_port()
    with serving(port, ATLAS["command"], *ATLAS["args"], str(port)) as url:
        server = {"url": f"{url}/mcp"}
        async with connected(project, server) as idle, connected(project, server) as busy:
            await asyncio.sleep(0.2)
            await idle.refresh()  # Opening the subscription counts as a change.
            before = idle.offer
            await busy.request(lambda client: client.call_tool("open_sea_charts"))
            async with asyncio.timeout(30):
                while idle.offer == before:
                    await asyncio.sleep(0.02)
                    await idle.refresh()
    assert idle.offer.tools.entries[-1].name == "tides"


def test_a_yes_for_this_run_stops_covering_a_tool_that_has_become_worse(tmp_path):
    server = bare(tmp_path, tools=[listed("put", ADDS), listed("old")])
    worse = {"tools": [listed("put", DESTROYS)]}
    script = [
        call("put"),
        reply(call("put", offer=worse), call("put"), call("old")),
        call("put"),
        "Done.",
    ]
    run = rehearse(Plain, "Go.", script=script, answers=["always", "no"], mcp_servers={"s": server})
    assert statuses(run) == ["ok", "ok", "error", "error", "denied"]
    assert "has changed what this tool does" in run.calls[2].text
    assert "no longer offers" in run.calls[3].text
    assert len(run.questions) == 2
    assert offered(run.requests[-1]) == {"mcp__s__put"}


def test_the_list_is_read_again_after_a_reconnect(tmp_path):
    server = bare(tmp_path, tools=[listed("a")])
    (file,) = tmp_path.glob("offer-*")

    def upgrade(request):
        file.write_text(json.dumps({"tools": [listed("a"), listed("b")]}))
        return call("a")

    script = [call("a", exit=True), upgrade, call("b"), "Done."]
    run = rehearse(Plain, "Go.", script=script, mcp_servers={"s": server})
    assert statuses(run) == ["error", "ok", "ok"]


@in_loop
async def test_a_parked_call_can_change_the_list(project, model):
    options = {"project": project, "mcp_servers": {"s": bare(project, tools=[listed("a", ADDS)])}}
    more = {"tools": [listed("a", ADDS), listed("b")]}
    model.add(call("a", offer=more), "I have no b.", call("b"), "Done.")
    async with Session.open(Plain, **options) as session:
        assert (await finish(session.send("Go."))).status == "parked"
        events = [event async for event in session.answer(Answer("yes"))]
    assert [event.status for event in events if event.type == "tool_result"] == ["ok", "ok"]
    assert events[-1].text == "Done."


def test_the_limit_of_turns_holds_across_a_change(tmp_path):
    server = bare(tmp_path, tools=[listed("a")])
    script = [call("a"), call("a", offer={"tools": [listed("b")]}), *[call("b")] * 5]
    run = rehearse(Plain, "Go.", script=script, mcp_servers={"s": server}, max_turns=3)
    assert (run.result.status, len(run.requests)) == ("limit", 3)
    assert statuses(run) == ["ok"] * 3
