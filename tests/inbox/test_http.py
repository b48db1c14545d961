"""Answers over HTTP, and sharing runs between a server and other processes."""

import pytest

from agentkit import Answer, Question, StaleQuestionError
from agentkit.testing import call
from tests.inbox import holders
from tests.support.shop import ledger


def test_the_client_follows_a_command_line_run_to_its_result(site):
    holders.waiting(site, [call("order", item="tea"), call("order", item="gin")])
    run = site.asking("tea")
    client = site.server.client
    events = client.answer(run.id, run.question.id, "yes")
    second = next(event for event in events if isinstance(event, Question))
    assert second.arguments["item"] == "gin"
    site.agentkit("answer", run.id, "no", "--server", site.server.url)
    *_, result = events
    assert (result.status, result.text, len(result.denials)) == ("done", "Done.", 1)
    with pytest.raises(StaleQuestionError, match=r"answered: yes \(http, "):
        client.answer(run.id, run.question.id, "no")
    assert ledger(site.project) == ["order tea"]


@pytest.mark.parametrize(
    ("fields", "heard"),
    [
        ({"words": "3"}, "3"),
        ({"answer": "3"}, "20"),
        ({"picked": [1, 3], "words": "or 2"}, "5\n20\nor 2"),
        ({"answer": "1", "words": "2"}, "5\n2"),
    ],
)
def test_the_parts_of_a_form_arrive_as_they_were_given(site, fields, heard):
    asking = call("ask_human", question="How many?", options=["5", "10", "20"], multiple=True)
    holders.parked(site, [asking])
    question = site.asking().question
    for wrong in ({}, {"picked": [0]}, {"picked": [4]}, {"picked": [True]}, {"by": "me"}):
        response = site.server.http.post(
            "/v1/runs/last/answer", json={"question": question.id, **wrong}
        )
        assert response.status_code == 400
    cursor = site.server.client.request(
        "POST", "runs", "last", "answer", body={"question": question.id, **fields}
    )
    results = [
        event for event in site.server.client.follow(**cursor) if event.type == "tool_result"
    ]
    assert results[0].text == f"The person answered: {heard}"


def test_arguments_are_changed_over_http(site):
    holders.parked(site, [call("order", item="gin")])
    flags = ("--server", site.server.url)
    site.agentkit("answer", "last", "yes", "--arg", "takes=soon", *flags, code=2)
    body = {"question": site.asking().question.id, "picked": [1], "arguments": {"takes": "soon"}}
    assert site.server.http.post("/v1/runs/last/answer", json=body).status_code == 400
    assert site.agentkit("answer", "last", "yes", "--arg", "item=tea", *flags).stdout == "Done.\n"
    assert ledger(site.project) == ["order tea"]


def test_a_server_carries_on_a_run_that_was_answered_elsewhere(site):
    holders.parked(site, [call("order")])
    site.asking().post_answer(Answer("yes"))
    assert site.agentkit("resume", "last", "--server", site.server.url).stdout == "Done.\n"
    assert ledger(site.project) == ["order tea"]


def test_an_idle_server_lets_go_of_a_run_that_a_command_wants(site):
    (site.project / "agentkit.toml").write_text('writable_dirs = ["out"]')
    site.model.add(call("Write", file_path="out/a", content="a"), "Written.", "Here.", "There.")
    *_, written = site.server.client.start("shop", "Go.")
    assert site.server.http.get("/v1/runs/last").json()["live"]
    assert site.agentkit("runs", "undo").stdout == "Restored out/a\n"
    assert list(site.server.client.send(written.run, "Again."))[-1].text == "Here."
    assert site.agentkit("resume", "last", "And again.").stdout == "There.\n"


def test_a_busy_server_keeps_its_run(site):
    holders.served(site, [call("order")])
    site.asking()
    assert "open in another process" in site.agentkit("runs", "undo", code=2).stderr
