"""What a provider is sent, and `check --live`."""

import json
import socketserver
import threading

import pytest

from agentkit.testing import call, failure, reply
from tests.support.sessions import one_turn
from tests.support.shop import Shop


def prefix(request):
    """The system prompt and the tools, in either protocol."""
    system = [message for message in request["messages"][:1] if message["role"] == "system"]
    return json.dumps([request.get("system"), system, request["tools"]])


def test_the_prefix_is_the_same_bytes_in_every_run_and_turn(agentkit, any_model):
    any_model.add(call("stock"), "Seven.", "Fine.", "Hello.")
    agentkit("run", "shop", "Count the tea.")
    agentkit("resume", "last", "How are you?")
    agentkit("run", "shop", "Something else entirely.")
    assert len(any_model.requests) == 4
    assert len({prefix(request) for request in any_model.requests}) == 1


def test_each_request_only_adds_to_the_last(agentkit, chat):
    chat.add(call("stock"), call("order"), "Ordered.", "Fine.")
    agentkit("run", "shop", "Restock.", code=5)
    agentkit("answer", "last", "yes")
    agentkit("resume", "last", "How are you?")
    for earlier, later in zip(chat.requests, chat.requests[1:], strict=False):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]


def test_a_small_server_gets_no_system_message_after_the_start(project, model):
    model.add(call("stock"), "Seven.")
    one_turn(Shop, project, model="qwen3")
    assert [message["role"] for message in model.requests[1]["messages"]] == [
        *("user", "assistant", "user")
    ]
    assert project.name in model.sent


def test_memories_come_as_a_note_when_they_are_news(agentkit, model, api_rules):
    memory = ("--set", 'extensions=["memory"]')
    note = "What the person has told you before"
    model.add(call("remember", quote="I like jam."), "Noted.", "Yes.", "Still.", "Hello.")
    agentkit("run", "shop", "I like jam.", *memory)
    agentkit("resume", "last", "Do you know?")
    agentkit("resume", "last", "And now?")
    agentkit("run", "shop", "Hi.", *memory)
    assert [json.dumps(request).count(note) for request in model.requests] == [0, 0, 1, 1, 1]
    assert len({prefix(request) for request in model.requests}) == 1
    assert api_rules.unbound == []
    assert json.dumps(model.requests[3]).count('"signature"') == 3


def test_memories_come_again_after_a_summary(project, model):
    class Keeper(Shop):
        extensions = ("memory",)

    full = reply(call("stock"), input_tokens=7000)
    model.add(call("remember", quote="I like jam."), "Noted.")
    one_turn(Keeper, project, "I like jam.")
    model.add(call("stock"), full, "<summary>Counted.</summary>", "Seven.")
    run = one_turn(Keeper, project, provider={"context_tokens": 8192}).result.run
    record = json.loads((project / ".agentkit/runs" / run / "run.json").read_text())
    assert "I like jam." in json.dumps(model.requests[2])
    assert record["standing_notes"] == {}


def test_search_is_left_out_where_the_provider_lacks_it(project, any_model):
    any_model.add("Hello.")
    turn = one_turn("assistant", project)
    is_claude = "claude" in any_model.requests[0]["model"]
    assert ('"WebSearch"' in json.dumps(any_model.requests[0]["tools"])) == is_claude
    assert any("WebSearch is left out" in text for text in turn.notices()) != is_claude


@pytest.mark.parametrize(("kind", "can_search"), [("bedrock", False), ("vertex", True)])
def test_search_on_a_cloud(agentkit, kind, can_search):
    report = agentkit.json("check", "assistant", "--set", f"provider.kind={kind}")
    (agent,) = report["agents"]
    assert ("WebSearch" in [tool["name"] for tool in agent["tools"]]) == can_search
    assert ("WebSearch is left out" in str(agent["findings"])) != can_search


@pytest.fixture
def proxy(monkeypatch):
    """A proxy on loopback that notes the first line of each request, and goes nowhere."""
    lines = []

    class Refuse(socketserver.StreamRequestHandler):
        def handle(self):
            lines.append(self.rfile.readline().decode())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refuse) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_address[1]}")
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        yield lines
        server.shutdown()


def test_a_fetch_goes_to_its_page_without_asking_anthropic(project, chat, proxy):
    chat.add(call("WebFetch", url="https://docs.example.com/", prompt="Sum up."), "It failed.")
    assert one_turn("assistant", project).result.text == "It failed."
    assert {line.split()[1] for line in proxy} == {"docs.example.com:443"}


@pytest.mark.parametrize(
    ("step", "code", "words"),
    [
        (call("echo", word="ready"), 0, "can call a tool"),
        ("Ready!", 1, "did not call a tool. It said: Ready!"),
        ('<tool_call>{"name": "echo"}</tool_call>', 1, "chat template"),
        (failure(401, "That key has expired"), 1, "That key has expired"),
    ],
    ids=["calls", "talks", "writes the call", "fails"],
)
def test_a_live_check(agentkit, any_model, step, code, words):
    any_model.add(step)
    assert words in " ".join(agentkit("check", "shop", "--live", code=code).stdout.split())
    assert not (agentkit.cwd / ".agentkit/runs").exists()


def test_a_live_check_of_every_agent_is_one_request_and_a_plain_check_is_none(agentkit, chat):
    chat.add(call("echo", word="ready"))
    agentkit("check")
    assert chat.requests == []
    agentkit("check", "--live")
    assert len(chat.requests) == 1


def test_a_small_model_may_give_paths_from_the_project(project, chat):
    (project / "a.txt").write_text("Old")
    edit = call("Edit", file_path="a.txt", old_string="Old", new_string="New")
    chat.add(
        call("Read", file_path="a.txt"), edit, call("Write", file_path="b", content="B"), "Ok."
    )
    one_turn(Shop, project, writable_dirs=["."])
    assert [(project / name).read_text() for name in ("a.txt", "b")] == ["New", "B"]
