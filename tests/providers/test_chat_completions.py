"""Whole runs through the translator."""

import base64
import json
from pathlib import Path

import httpx2
import pytest

from agentkit import Session
from agentkit.testing import call, delegate, failure, reply, thinking
from tests.support.chat_server import DONE, chunk, fragment
from tests.support.command import processes_in, stored_text
from tests.support.sessions import Plain, finish, in_loop, one_turn
from tests.support.shop import TOKEN, Shop, ledger

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
STOCK = "mcp__shop__stock"
ORDER = "mcp__shop__order"


def messages(request, role):
    return [message for message in request["messages"] if message["role"] == role]


def test_text_is_streamed_and_usage_is_counted(project, chat):
    chat.add(
        reply("Héllo there.", chunk_size=4, input_tokens=30, cached_tokens=70, output_tokens=5)
    )
    turn = one_turn(Plain, project)
    assert [event.text for event in turn.events if event.type == "text"] == ["Héll", "o th", "ere."]
    assert (turn.result.usage.input_tokens, turn.result.usage.output_tokens) == (100, 5)
    assert chat.requests[0]["model"] == "qwen3"


@pytest.mark.parametrize("finish_reason", ["tool_calls", "stop"])
@pytest.mark.parametrize("second_index", [0, 1])
def test_parallel_calls_each_run_once(project, chat, second_index, finish_reason):
    first = fragment(0, "a", STOCK, '{"item": "tea"}')
    second = fragment(second_index, "b", STOCK, '{"item": "jam"}')
    chat.add([first, second, chunk(finish_reason), DONE], "Both.")
    assert one_turn(Shop, project).result.text == "Both."
    assert sorted(ledger(project)) == ["stock jam", "stock tea"]
    results = {one["tool_call_id"]: one["content"] for one in messages(chat.requests[1], "tool")}
    assert results == {"a": "did stock tea", "b": "did stock jam"}


@pytest.mark.parametrize(
    "ending",
    [[], [DONE], ["{garbled", chunk("stop")], [{"error": {"message": "Out of memory"}}]],
    ids=["cut", "done too soon", "garbled", "error"],
)
def test_a_broken_stream_is_never_a_success_and_runs_no_call(project, chat, ending):
    chat.add(*[[chunk(content="Half"), fragment(0, "a", STOCK, "{}"), *ending]] * 12)
    result = one_turn(Shop, project).result
    assert (result.status, result.text, result.retryable) == ("provider_error", "", True)
    assert ledger(project) == []


@pytest.mark.parametrize("arguments", ['{"item": "te', '["tea"]', '"tea"'])
def test_a_call_whose_arguments_are_no_object_is_not_run(project, chat, arguments):
    chat.add([fragment(0, "a", STOCK, arguments), chunk("tool_calls")], call("stock"), "Seven.")
    assert one_turn(Shop, project).result.text == "Seven."
    assert ledger(project) == ["stock tea"]
    assert messages(chat.requests[1], "tool")[0]["content"].startswith("Error")


def test_images_reach_the_model_from_a_person_and_from_a_tool(project, chat):
    picture = project / "dot.png"
    picture.write_bytes(PIXEL)
    chat.add(call("Read", file_path=str(picture)), "A dot.")
    assert one_turn(Shop, project, attach=[picture]).result.text == "A dot."
    counts = [json.dumps(request).count("data:image/png;base64,") for request in chat.requests]
    assert counts == [1, 2]


def test_a_structured_result(project, chat):
    schema = {"type": "object", "properties": {"units": {"type": "integer"}}, "required": ["units"]}
    chat.add(call("StructuredOutput", units="some"), call("StructuredOutput", units=7))
    assert one_turn(Plain, project, schema=schema).result.data == {"units": 7}
    assert chat.requests[1]["messages"][1]["content"].endswith("Go.\n\nAnswer by calling a tool.")


def test_a_subagent_uses_the_same_model_and_gates(project, chat):
    task = [call("stock"), call("leak"), "Found it."]
    chat.add(delegate("scout", "Find prices.", task), "Cheap.")
    result = one_turn(Shop, project).result
    assert (result.text, ledger(project)) == ("Cheap.", ["stock tea"])
    assert [denial.tool for denial in result.denials] == ["leak"]
    assert {request["model"] for request in chat.requests} == {"qwen3"}
    assert result.usage.input_tokens == 500


def test_a_park_keeps_reasoning_and_the_signature_of_a_call(agentkit, chat):
    signature = {"google": {"thought_signature": "c2lnbmVk"}}
    order = fragment(0, "a", ORDER, "{}", extra_content=signature)
    chat.add([chunk(reasoning_content="We are low."), order, chunk("stop")], "Ordered.")
    agentkit("run", "shop", "Order.", code=5)
    assert ledger(agentkit.cwd) == []
    assert agentkit("answer", "last", "yes").stdout == "Ordered.\n"
    assert ledger(agentkit.cwd) == ["order tea"]
    assert chat.requests[1]["messages"][-1]["content"] == "did order tea"
    (said,) = messages(chat.requests[1], "assistant")
    assert said["reasoning_content"] == "We are low."
    assert said["tool_calls"][0]["extra_content"] == signature


def test_secrets_reach_neither_the_server_nor_the_disk(project, chat):
    (project / "notes.txt").write_text(f"token: {TOKEN}")
    details = [{"type": "reasoning.text", "text": f"I guess {TOKEN}", "signature": "abc"}]
    guess = [chunk(reasoning_details=details), fragment(0, "a", STOCK, "{}"), chunk("stop")]
    chat.add(reply(call("leak"), call("Read", file_path=str(project / "notes.txt"))), guess, "Ok.")
    assert one_turn(Shop, project).result.text == "Ok."
    assert json.dumps(chat.requests[1]).count("[secret:token]") == 2
    assert "s3cret" not in json.dumps(chat.requests[1]) + stored_text(project / ".agentkit")


@pytest.mark.parametrize("key", [None, "sk-own-1234567890"])
def test_the_server_gets_its_own_key_or_none(project, chat, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-1234567890")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Token: meant-for-anthropic")
    if key:
        monkeypatch.setenv("AGENTKIT_PROVIDER__API_KEY", key)
    chat.add("Hello.")
    one_turn(Plain, project)
    (headers,) = chat.headers
    assert headers.get("authorization") == (key and f"Bearer {key}")
    assert "sk-ant" not in str(headers)
    assert "anthropic" not in str(headers)


def test_an_anthropic_key_is_refused(agentkit, chat):
    done = agentkit(
        "run", "shop", "Hi.", env={"AGENTKIT_PROVIDER__API_KEY": "sk-ant-12345"}, code=2
    )
    assert "never sent" in done.stderr
    assert chat.headers == []


@in_loop
async def test_only_the_runs_engine_can_use_the_translator(project, chat):
    chat.add("Hello.", "Again.")
    body = {"model": "qwen3", "messages": [{"role": "user", "content": "Hi."}]}
    async with httpx2.AsyncClient(trust_env=False) as client:
        async with Session.open(Plain, project=project) as session:
            await finish(session.send("Hi."))
            engine = engine_variables(project)
            url = f"{engine['ANTHROPIC_BASE_URL']}/v1/messages"
            header, own_key = engine["ANTHROPIC_CUSTOM_HEADERS"].split(": ")
            for key, status in [("", 401), ("none", 401), (own_key, 200)]:
                response = await client.post(url, json=body, headers={header: key})
                assert response.status_code == status
        with pytest.raises(httpx2.ConnectError):
            await client.post(url, json=body)
    assert len(chat.requests) == 2


def engine_variables(project):
    (pid,) = processes_in(project)
    lines = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(line.split("=", 1) for line in lines if line)


def test_a_conversation_that_does_not_fit_is_summarised(project, chat):
    too_long = failure(400, "This model's maximum context length is 8192 tokens.", times=1)
    chat.add(call("stock"), call("stock"), too_long, "<summary>Counted.</summary>", "Seven.")
    turn = one_turn(Shop, project)
    assert turn.result.text == "Seven."
    assert "The conversation was summarised, to make room." in turn.notices()
    assert "Counted." in json.dumps(chat.requests[-1])


def test_a_rate_limit_is_waited_out(project, chat):
    chat.add(failure(429, "Slow down.", times=1), reply(thinking("Hm."), "Hello."))
    turn = one_turn(Plain, project)
    assert turn.result.text == "Hello."
    assert "429" in turn.notices()[0]


def test_a_wrong_address_says_what_to_check(project, chat):
    result = one_turn(Plain, project, provider={"base_url": chat.root}).result
    assert "No such route" in result.error
    assert "most end in /v1" in result.error


def test_a_server_that_is_down_is_named(project, chat):
    chat.close()
    turn = one_turn(Plain, project)
    result = turn.result
    assert (result.exit_code, result.retryable, result.http_status) == (3, True, None)
    assert "502" not in f"{turn.notices()} {result.error}"
    assert f"{chat.root.removeprefix('http://')} cannot be reached" in result.error


def test_the_newer_name_for_the_output_limit_is_learnt(project, chat):
    words = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    chat.add(failure(400, words, times=1), call("stock"), "Seven.")
    one_turn(Shop, project, provider={"max_output_tokens": 500}, effort="low")
    assert [request.get("max_completion_tokens") for request in chat.requests] == [None, 500, 500]
    assert chat.requests[-1]["reasoning_effort"] == "low"


def test_a_call_that_is_sent_twice_does_not_run_twice(project, chat):
    twice = [fragment(0, "a", STOCK, '{"item":"tea"}'), fragment(0, "a", STOCK, {"item": "tea"})]
    chat.add([*twice, chunk("stop")], call("stock"), "Seven.")
    assert one_turn(Shop, project).result.text == "Seven."
    assert ledger(project) == ["stock tea"]


def test_a_long_error_is_scrubbed_before_it_is_cut(project, chat):
    chat.add(failure(400, "x" * 990 + TOKEN + "y" * 5000))
    error = one_turn(Shop, project).result.error
    assert len(error) < 1100
    assert "s3cret" not in error + stored_text(project / ".agentkit")


def test_a_secret_that_is_split_across_pieces_of_reasoning_is_not_stored(project, chat):
    pieces = [{"type": "reasoning.summary", "summary": part} for part in (TOKEN[:8], TOKEN[8:])]
    reasoning = [chunk(reasoning_details=[piece]) for piece in pieces]
    chat.add([*reasoning, fragment(0, "a", STOCK, "{}"), chunk("stop")], "Seven.")
    assert one_turn(Shop, project).result.text == "Seven."
    assert "s3cret" not in stored_text(project / ".agentkit")


def test_a_relayed_server_gets_the_users_headers_and_not_the_translators(
    project, chat, monkeypatch
):
    monkeypatch.setenv("AGENTKIT_PROVIDER__KIND", "anthropic")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: the-gateways-own")
    one_turn(Plain, project, provider={"base_url": chat.root})
    assert chat.headers[0]["x-api-key"] == "the-gateways-own"
    assert "x-agentkit-key" not in chat.headers[0]


def test_a_server_that_wants_a_key_is_said_to_have_got_none(project, chat):
    chat.add(failure(401, "Invalid API Key"))
    assert "Set provider.api_key" in one_turn(Plain, project).result.error


def test_a_request_that_cannot_fit_names_the_setting(project, chat):
    chat.add(failure(400, "This model's maximum context length is 512 tokens."))
    assert "provider.context_tokens" in one_turn(Plain, project).result.error
