import json
from itertools import islice

import pytest
from websockets.sync.client import connect

from agentkit import UsageError
from agentkit.testing import call, reply
from tests.support.command import processes_in, wait_for
from tests.support.shop import ledger


def sse(served, run, count, **headers):
    with served.http.stream("GET", f"/v1/runs/{run}/events", headers=headers) as stream:
        lines = list(islice(filter(None, stream.iter_lines()), count * 2))
    return [
        (int(id[4:]), json.loads(data[6:]))
        for id, data in zip(lines[::2], lines[1::2], strict=True)
    ]


def test_a_client_that_reconnects_misses_nothing_over_sse_or_websocket(serve, model):
    served = serve()
    model.add(call("stock"), "Done.")
    run = served.http.post("/v1/runs", json={"agent": "shop", "prompt": "Go."}).json()["run"]
    first = sse(served, run, 2)
    rest = sse(served, run, 4, **{"Last-Event-ID": str(first[-1][0])})
    types = ["start", "notice", "tool_call", "tool_result", "text", "result"]
    assert [event["type"] for _, event in first + rest] == types
    address = f"{served.url.replace('http', 'ws')}/v1/runs/{run}/events?after={first[-1][0]}"
    with connect(address, subprotocols=["agentkit", "bearer.test-token"]) as ws:
        assert [tuple(json.loads(ws.recv()).values()) for _ in rest] == rest


def test_an_idle_run_gives_up_its_engine_and_resumes_on_demand(serve, model, project):
    served = serve("--idle", "0.5")
    model.add("One.", call("order"), "Two.")
    *_, first = served.client.start("shop", "First.")
    wait_for(lambda: processes_in(project) == [served.process.pid])
    *_, parked = served.client.send(first.run, "Second.")
    assert "First." in json.dumps(model.requests[1])
    stale = {"question": "q-0", "answer": "yes"}
    assert served.http.post(f"/v1/runs/{first.run}/answer", json=stale).status_code == 409
    *_, last = served.client.answer(first.run, parked.question.id, "yes")
    assert (last.text, ledger(project)) == ("Two.", ["order tea"])


def test_an_interrupt_and_then_sigterm_leave_the_run_resumable(serve, agentkit, model, project):
    served = serve()
    model.add(reply("Never.", delay=100), reply("Never.", delay=100), "Resumed.")
    events = served.client.start("shop", "First.")
    wait_for(lambda: model.requests)
    served.client.request("POST", "runs", "last", "interrupt")
    assert list(events)[-1].status == "interrupted"
    events = served.client.send("last", "Second.")
    next(events)
    wait_for(lambda: len(model.requests) == 2)
    served.process.terminate()
    assert list(events)[-1].status == "interrupted"
    assert (served.process.wait(30), processes_in(project)) == (0, [])
    assert agentkit("resume", "last", "Go on.").stdout == "Resumed.\n"


@pytest.mark.parametrize("on_ask", ["park", "wait"])
def test_the_first_answer_stands_even_if_given_the_moment_it_is_asked(
    serve, model, project, on_ask
):
    served = serve()
    model.add(call("order"), "Not ordered.")
    events = served.client.start("shop", "Go.", settings={"on_ask": on_ask})
    question = next(event for event in events if event.type == "question")
    answered = served.client.answer("last", question.id, "no")
    with pytest.raises(UsageError, match=r"no longer open|just been answered"):
        served.client.answer("last", question.id, "yes")
    assert (list(answered)[-1].text, ledger(project)) == ("Not ordered.", [])


def test_a_client_hears_the_end_of_a_turn_that_a_killed_server_left(serve, model):
    served = serve()
    model.add(reply("Never.", delay=100))
    ticket = served.client.request("POST", "runs", body={"agent": "shop", "prompt": "Go."})
    wait_for(lambda: model.requests)
    served.process.kill()
    served.process.wait()
    assert list(serve().client.follow(**ticket))[-1].status == "interrupted"
