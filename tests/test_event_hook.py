import json
from datetime import UTC, datetime

from agentkit import Session
from agentkit.testing import call, delegate
from tests.support.sessions import finish, in_loop
from tests.support.shop import Shop

LISTENER = """
import json
from agentkit import hookimpl
from agentkit.events import to_dict

@hookimpl
async def agentkit_on_event(event, run, time, project):
    with (project / "heard").open("a") as file:
        print(json.dumps([to_dict(event), run, time.isoformat()]), file=file)
"""
MEDDLER = """
from agentkit import hookimpl

@hookimpl
def agentkit_on_event(event):
    if event.type == "tool_call":
        event.arguments.clear()
    raise ValueError("I am broken")
"""


def heard(project):
    return [json.loads(line) for line in (project / "heard").read_text().splitlines()]


def test_a_plugin_hears_every_scrubbed_event_in_order(agentkit, install, model, project):
    install("listener", LISTENER)
    model.add(call("leak"), delegate("scout", "Look.", [call("stock"), "Seen."]), call("order"))
    began = datetime.now(UTC)
    printed = agentkit("run", "shop", "Go.", "--output", "jsonl", code=5).stdout
    events, runs, times = zip(*heard(project), strict=True)
    assert list(events) == [json.loads(line) for line in printed.splitlines()]
    assert {"text", "question", "result"} <= {event["type"] for event in events}
    assert "[secret:token]" in printed
    assert set(runs) == {events[0]["run"]}
    moments = [began, *map(datetime.fromisoformat, times), datetime.now(UTC)]
    assert moments == sorted(moments)


@in_loop
async def test_it_hears_each_session_of_the_process_and_a_direct_call(install, model, project):
    install("listener", LISTENER)
    model.add("Hello.")
    async with (
        Session.open(Shop, project=project) as one,
        Session.open(Shop, project=project) as other,
    ):
        await finish(one.send("Hi."))
        await other.call_tool("stock")
    by_run = [(run, event["type"]) for event, run, _time in heard(project)]
    assert (one.id, "result") in by_run
    assert by_run[-2:] == [(other.id, "tool_call"), (other.id, "tool_result")]


def test_a_broken_listener_is_named_once_and_harms_nothing(agentkit, install, model, project):
    install("meddler", MEDDLER)
    install("listener", LISTENER)
    model.add(call("stock", item="gin"), "Done.")
    done = agentkit("run", "shop", "Go.")
    assert (done.stdout, done.stderr.count("agentkit-meddler failed")) == ("Done.\n", 1)
    calls = [event for event, _run, _time in heard(project) if event["type"] == "tool_call"]
    assert calls[0]["arguments"] == {"item": "gin"}
