import json
import os
import signal

import pytest

from agentkit.testing import call, delegate, reply
from tests.support.chat_server import chunk
from tests.support.command import wait_for
from tests.support.sessions import Plain, one_turn, setup_of
from tests.support.shop import Shop, ledger

GUESS = "No price is known for this model, so the cost is a guess. Set provider.price."


def priced(input, output):
    return {"provider": {"price": {"input": input, "output": output}}}


def dear(*parts):
    return reply(*parts, input_tokens=10_000, cached_tokens=20_000, output_tokens=1000)


def test_the_users_price_overrides_any_other(project, any_model):
    any_model.add(dear(call("stock")), dear("Seven."))
    turn = one_turn(Shop, project, writable_dirs=["."], **priced(1, 10))
    assert turn.result.usage.cost_usd == pytest.approx(2 * (0.03 + 0.01))
    assert turn.notices() == []


@pytest.mark.parametrize(
    ("name", "cost", "notices"),
    [
        # The list price is $2.50, $1.25 if cached, and $10.
        ("gpt-4o", 0.025 + 0.025 + 0.01, []),
        ("openai/gpt-4o", 0.025 + 0.025 + 0.01, []),
        ("my-own-tune", 0.04 + 0.008 + 0.02, [GUESS]),
    ],
)
def test_a_model_has_its_published_price_or_a_guess_that_is_said(
    project, chat, name, cost, notices
):
    chat.add(dear("Hello."))
    turn = one_turn(Plain, project, model=name)
    assert turn.result.usage.cost_usd == pytest.approx(cost)
    assert turn.notices() == notices


@pytest.mark.parametrize("name", ["fable", "haiku", "claude-sonnet-4-5", "gpt-4o"])
def test_a_killed_turn_costs_what_a_finished_one_does(agentkit, model, name):
    tokens = {"input_tokens": 30_000, "output_tokens": 1000}
    model.add(
        reply("Hello.", **tokens),
        reply(call("stock"), **tokens),
        reply("Never.", delay=0.2, fault="stall"),
    )
    finished = agentkit.json("run", "shop", "Hi.", "--model", name)["usage"]["cost_usd"]
    process = agentkit.start("run", "shop", "Count.", "--model", name)
    record = wait_for(lambda: len(model.requests) == 3 and latest_record(agentkit.cwd))
    wait_for(lambda: json.loads(record.read_text())["usage"]["input_tokens"] == 30_100)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert json.loads(record.read_text())["usage"]["cost_usd"] == pytest.approx(finished, rel=0.01)


def latest_record(project):
    return max(project.glob(".agentkit/runs/*/run.json"))


@pytest.mark.parametrize(("price", "status", "requests"), [(0, "done", 5), (1, "limit", 2)])
def test_the_budget_follows_the_users_price(project, any_model, price, status, requests):
    any_model.add(*[dear(call("stock"))] * 4, "Seven.")
    result = one_turn(Shop, project, max_budget_usd=0.05, **priced(price, price)).result
    assert (result.status, len(any_model.requests)) == (status, requests)


def test_the_budget_stops_a_subagent_too(project, any_model):
    any_model.add(delegate("scout", "Look.", [dear(call("stock"))] * 6), "Never.")
    result = one_turn(Shop, project, max_budget_usd=0.05, **priced(1, 1)).result
    assert result.error == "The budget of $0.05 is spent."
    assert len(ledger(project)) == 2
    assert result.usage.cost_usd == pytest.approx(2 * 0.031 + 0.00012)


def test_the_budget_stops_an_answer_that_goes_on_and_on(project, any_model):
    endless = reply("And", input_tokens=300_000, stop_reason="max_tokens", delay=0.5)
    any_model.add(*[endless] * 4)
    result = one_turn(Plain, project, max_budget_usd=0.05, **priced(1, 1)).result
    assert result.error == "The budget of $0.05 is spent."
    assert len(any_model.requests) < 4


def test_the_budget_holds_for_a_claude_model_by_a_gateways_name(project, chat):
    chat.add(*[reply(call("stock"), input_tokens=10_000)] * 6, "Seven.")
    result = one_turn(Shop, project, model="anthropic/claude-3-opus", max_budget_usd=0.3).result
    assert (result.status, len(chat.requests)) == ("limit", 2)


def test_replies_that_all_broke_off_still_cost(project, chat):
    chat.add(*[[chunk(content="Half")]] * 12)
    result = one_turn(Plain, project, **priced(1, 1)).result
    assert result.status == "provider_error"
    assert result.usage.cost_usd > 0


def test_the_output_limit_is_sent(project, any_model):
    any_model.add("Hello.")
    one_turn(Plain, project, provider={"max_output_tokens": 777})
    assert any_model.requests[0]["max_tokens"] == 777


@pytest.mark.parametrize(("used", "is_summarised"), [(4000, False), (7000, True)])
def test_a_small_context_is_summarised_in_time(project, any_model, used, is_summarised):
    def answer(request):
        return "<summary>Counted.</summary>" if "<summary>" in json.dumps(request) else "Seven."

    any_model.add(call("stock"), reply(call("stock"), input_tokens=used), answer, "Seven.")
    turn = one_turn(Shop, project, provider={"context_tokens": 8192})
    assert turn.result.text == "Seven."
    assert ("The conversation was summarised, to make room." in turn.notices()) == is_summarised


def test_the_engines_provider_variables_work(project, model, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "1234")
    model.add("One.", "Two.")
    one_turn(Plain, project)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS", "1")
    one_turn(Plain, project)
    assert [request["max_tokens"] for request in model.requests] == [1234, 1234]
    assert ["context_management" in request for request in model.requests] == [True, False]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "open-sesame-42"),
        ("ANTHROPIC_AWS_API_KEY", "open-sesame-42"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway-Token: open-sesame-42"),
    ],
)
def test_a_credential_among_those_variables_is_scrubbed(project, model, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert "sesame" not in setup_of(Plain, project).scrubber()("It is open-sesame-42.")


LOCAL = """
[provider]
kind = "openai"
base_url = "http://127.0.0.1:8000/v1"
api_key = { value = "key-of-the-first" }
context_tokens = 8192
price = { input = 0, output = 0 }
"""


@pytest.mark.parametrize(
    ("change", "is_same_server"),
    [
        ({"max_retries": 2}, True),
        ({"base_url": "http://127.0.0.1:8000/other/v1"}, True),
        ({"base_url": "https://llm.example.com/v1"}, False),
        ({"kind": "anthropic"}, False),
    ],
)
def test_a_servers_key_and_price_stay_with_it(project, home, change, is_same_server):
    (home / "agentkit").mkdir()
    (home / "agentkit/agentkit.toml").write_text(LOCAL)
    provider = setup_of(Plain, project, provider=change).settings.provider
    kept = [provider.api_key, provider.price, provider.context_tokens]
    assert [value is not None for value in kept] == [is_same_server] * 3
    assert ("8000" in str(provider.base_url)) == is_same_server


@pytest.mark.parametrize(("output", "is_warned"), [(1024, False), (4096, True)])
def test_an_output_limit_that_fills_the_context_gets_a_warning(project, output, is_warned):
    provider = {"context_tokens": 4096, "max_output_tokens": output}
    assert bool(setup_of(Plain, project, provider=provider).warnings) == is_warned
