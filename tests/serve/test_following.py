"""One event log: a run is followed in the same way whichever process holds it."""

import json
import shutil
import socket
from contextlib import ExitStack
from itertools import islice

import pytest
from websockets.sync.client import connect

from agentkit import inbox
from agentkit.events import to_dict
from agentkit.runs import find_run, list_runs
from agentkit.testing import call, reply
from tests.support.command import wait_for
from tests.support.server import TOKEN


def test_a_command_line_run_gives_followers_the_events_that_it_printed(serve, agentkit, model):
    model.add(call("stock"), reply("Two tins.", chunk_size=3))
    printed = agentkit("run", "shop", "Go.", "--output", "jsonl").stdout.splitlines()
    followed = [to_dict(event) for event in serve().client.follow("last", 0)]
    assert followed == [json.loads(line) for line in printed]


@pytest.mark.parametrize("holder", ["command", "job"])
def test_a_turn_in_another_process_is_followed_as_it_happens(
    serve, agentkit, model, project, holder
):
    model.add(call("order", item="tea"), call("order", item="gin"), "Both.")
    if holder == "job":
        agentkit("jobs", "submit", "shop", "Go.")
        agentkit.start("jobs", "worker")
    else:
        agentkit.start("run", "shop", "Go.", "--on-ask", "wait")
    client = serve().client
    (run,) = wait_for(lambda: inbox.waiting(project))
    seen = []
    for event in client.answer(run.id, run.question.id, "yes"):
        seen.append(event.type)
        if event.type == "question" and holder == "command":
            break
    assert "tool_result" in seen
    question = event.question if holder == "job" else event
    *_, text, result = client.answer(run.id, question.id, "yes")  # It is taken at once.
    assert (text.text, result.text) == ("Both.", "Both.")


def test_a_killed_process_ends_its_followers_turn(serve, agentkit, model, project):
    model.add(reply("Never.", delay=100))
    process = agentkit.start("run", "shop", "Go.")
    wait_for(lambda: model.requests)
    events = serve().client.follow("last", 0)
    assert next(events).type == "start"
    process.kill()
    assert list(events)[-1].status == "interrupted"


def test_a_killed_turn_keeps_its_one_result_once_the_run_goes_on(serve, agentkit, model):
    model.add(reply("Never.", delay=100), "Again.")
    process = agentkit.start("run", "shop", "Go.")
    wait_for(lambda: model.requests)
    process.kill()
    process.wait()
    served = serve()
    address = served.url.replace("http", "ws") + "/v1/runs/last/events?after=0"

    def results(websocket):
        events = (json.loads(message)["event"] for message in websocket)
        return (event["status"] for event in events if event["type"] == "result")

    with connect(address, additional_headers={"Authorization": f"Bearer {TOKEN}"}) as early:
        assert next(results(early)) == "interrupted"
        agentkit("resume", "last", "More.")
        assert next(results(early)) == "done"
    with connect(address, additional_headers={"Authorization": f"Bearer {TOKEN}"}) as late:
        assert list(islice(results(late), 2)) == ["interrupted", "done"]


def test_a_job_from_another_machine_has_its_transcript(serve, agentkit, model, project):
    model.add(call("order"))
    agentkit("jobs", "submit", "shop", "Go.")
    worker = agentkit.start("jobs", "worker")
    (run,) = wait_for(lambda: inbox.waiting(project))
    worker.kill()
    client = serve().client
    here = client.request("GET", "runs", run.id, "transcript")
    shutil.rmtree(run.folder)
    assert client.request("GET", "runs", run.id, "transcript") == here
    assert client.request("GET", "runs", run.id, "transcript", after=here["after"])["entries"] == []
    assert client.request("GET", "inbox")["runs"][0]["lead"]["prompt"] == "Go."


def test_twenty_readers_that_never_read_hold_up_nobody(serve, model):
    served = serve()
    model.add(reply("word " * 1_500_000, chunk_size=50_000, delay=1))
    cursor = served.client.request("POST", "runs", body={"agent": "shop", "prompt": "Go."})
    address = ("127.0.0.1", int(served.url.rpartition(":")[2]))
    head = "Host: localhost\r\nAuthorization: Bearer test-token"
    with ExitStack() as stack:
        for _reader in range(20):
            stalled = stack.enter_context(socket.create_connection(address))
            stalled.sendall(f"GET /v1/runs/last/events HTTP/1.1\r\n{head}\r\n\r\n".encode())
        *events, result = served.client.follow(**cursor)
    streamed = "".join(event.text for event in events if event.type == "text")
    assert (result.status, len(streamed)) == ("done", 7_500_000)


def test_changes_are_told_of_even_those_that_write_nothing(serve, agentkit, model, project):
    served = serve()
    model.add(call("order"))
    with served.http.stream("GET", "/v1/changes") as stream:
        changes = (line for line in stream.iter_lines() if line.startswith("data:"))

        def told_when(condition):
            return any(condition() for _change in changes)

        next(changes)
        agentkit.start("run", "shop", "Go.", "--set", "ask_expires=8")
        assert told_when(lambda: [run for run in list_runs(project) if run.status == "parked"])
        assert told_when(lambda: find_run("last", project).status == "refused")
