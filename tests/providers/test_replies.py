"""Replies as real models give them, by each route."""

import pytest

from agentkit.engine.environment import engine_env
from agentkit.testing import call, failure, reply, thinking
from tests.support.sessions import Plain, one_turn, setup_of
from tests.support.shop import TOKEN, Shop, ledger


def cut_short(text):
    return reply(text, stop_reason="max_tokens")


def test_an_answer_that_is_continued_comes_whole(agentkit, any_model):
    any_model.add(reply("Looking.", call("stock")), cut_short("ONE. T"), cut_short("W"), "O.")
    assert agentkit("run", "shop", "Count.").stdout == "ONE. TWO.\n"


def test_an_answer_that_never_ends_is_a_limit_and_is_kept(project, any_model):
    any_model.add(*map(cut_short, "ABCD"))
    result = one_turn(Plain, project).result
    assert (result.exit_code, result.text) == (4, "ABCD")
    assert "provider.max_output_tokens" in result.error


def test_a_refusal_is_a_failure_that_is_not_retried(project, any_model):
    any_model.add(*[reply("Step one is", stop_reason="refusal")] * 6)
    turn = one_turn(Plain, project)
    assert (turn.result.status, turn.result.retryable, turn.result.text) == ("failed", False, "")
    assert "refused" in turn.result.error


def test_an_answer_after_a_refusal_comes_with_a_notice_and_without_the_refused_part(project, model):
    model.add(reply("Step one is", stop_reason="refusal"), "I can help otherwise.")
    turn = one_turn(Plain, project)
    assert turn.result.text == "I can help otherwise."
    assert "safeguards stopped" in turn.notices("warning")[0]


@pytest.mark.parametrize(
    ("reason", "status", "text"),
    [
        ("end_turn", "done", "A"),
        ("stop_sequence", "done", "A"),
        ("model_context_window_exceeded", "done", "AB"),
        ("pause_turn", "failed", ""),
        ("schema_enforcement_failed", "failed", ""),
    ],
)
def test_only_a_finished_reply_is_a_success(project, model, reason, status, text):
    model.add(reply("A", stop_reason=reason), "B")
    result = one_turn(Plain, project).result
    assert (result.status, result.text) == (status, text)


@pytest.mark.parametrize("fault", ["cut", "error"])
@pytest.mark.parametrize("name", ["sonnet", "qwen3"])
def test_a_broken_stream_is_said_and_its_text_is_not_the_answer(project, model, name, fault):
    model.add(reply("The wrong ha", fault=fault), "Whole.")
    turn = one_turn(Plain, project, model=name)
    assert turn.result.text == "Whole."
    assert any("Trying again" in notice for notice in turn.notices())


def test_a_stream_that_breaks_after_a_whole_block_is_continued(project, model):
    model.add(reply("One.", "Tw", fault="cut"), " Two.")
    assert one_turn(Plain, project).result.text == "One. Two."


def test_a_stalled_stream_gets_a_notice_and_then_a_retry(project, model):
    model.add(reply("Hm", fault="stall"), "Whole.")
    turn = one_turn(Plain, project, provider={"stall_timeout": 10})
    silence, retry = turn.notices()
    assert silence == "No word from the model for 5 s. Waiting."
    assert "Trying again" in retry
    assert turn.result.text == "Whole."


@pytest.mark.parametrize(
    ("seconds", "between_events", "before_a_reply"),
    [(60, None, None), (400, "400000", None), (1800, "1800000", "1800000")],
)
def test_none_of_the_engines_clocks_runs_out_before_the_stall_timeout(
    project, model, tmp_path, seconds, between_events, before_a_reply
):
    """The engine's own limits are five and ten minutes, which is too long to wait for here."""
    env = engine_env(setup_of(Plain, project, provider={"stall_timeout": seconds}), tmp_path)
    assert env.get("CLAUDE_STREAM_IDLE_TIMEOUT_MS") == between_events
    assert env.get("API_TIMEOUT_MS") == before_a_reply


@pytest.mark.parametrize("clock", ["CLAUDE_STREAM_IDLE_TIMEOUT_MS", "API_TIMEOUT_MS"])
def test_a_clock_that_the_user_set_is_kept(project, model, tmp_path, monkeypatch, clock):
    monkeypatch.setenv(clock, "1500000")
    env = engine_env(setup_of(Plain, project, provider={"stall_timeout": 700}), tmp_path)
    assert env[clock] == "1500000"


def test_a_slow_tool_is_not_taken_for_a_silent_model(project, model):
    model.add(call("order", takes=6), "Done.")
    options = {"provider": {"stall_timeout": 10}, "rules": {"allow": ["order"]}}
    turn = one_turn(Shop, project, writable_dirs=["."], **options)
    assert (turn.notices(), ledger(project)) == ([], ["order tea"])


def test_narration_is_progress_and_is_scrubbed(project, any_model):
    any_model.add(reply(thinking(f"Counting\nwith {TOKEN}."), call("stock")), "Seven.")
    turn = one_turn(Shop, project)
    assert turn.notices("progress") == ["Counting with [secret:token]."]
    assert turn.result.text == "Seven."


@pytest.mark.parametrize("command", [("run", "shop", "Count."), ("chat", "shop")])
def test_narration_stays_on_the_screen(terminal, model, command):
    model.add(reply(thinking("First the shelf."), call("stock")), "Seven.")
    screen = terminal(*command, "--write", ".")
    if command[0] == "chat":
        screen.see("guided")
        screen.type("Count.\r")
    screen.see("Seven.")
    screen.see("First the shelf.")


def test_redacted_thinking_survives_a_park(agentkit, model, api_rules):
    model.add(reply(thinking("Hidden.", redacted=True), call("order")), "Ordered.")
    agentkit("run", "shop", "Order.", code=5)
    assert agentkit("answer", "last", "yes").stdout == "Ordered.\n"
    assert "redacted_thinking" in model.sent
    assert api_rules.unbound == []


def test_thinking_that_the_service_refuses_is_dropped_with_a_notice(project, model):
    refusal = failure(400, "messages.1.content.0: Invalid `signature` in `thinking` block", times=1)
    model.add(reply(thinking("Hm."), call("stock")), refusal, "Seven.")
    assert "earlier thinking was left out" in one_turn(Shop, project).notices("info")[0]


def test_a_change_of_model_is_said(project, model):
    model.add(failure(403, "no access to this model", times=1), "Hello.")
    turn = one_turn(Plain, project)
    assert turn.result.text == "Hello."
    assert turn.notices("warning")[0].startswith("Switched to")


@pytest.mark.parametrize("name", ["claude-opus-4-1", "claude-sonnet-4-5", "opus"])
def test_a_retired_model_that_the_engine_replaces_is_said(project, model, name):
    model.add("Hello.")
    warnings = one_turn(Plain, project, model=name).notices("warning")
    used = model.requests[0]["model"]
    is_retired = name == "claude-opus-4-1"
    assert warnings == [f"The engine uses {used} in place of {name}."] * is_retired


def test_a_pdf_that_is_dropped_is_said(project, model):
    (project / "long.pdf").write_bytes(b"%PDF-1.4\n%%EOF\n")
    too_long = (
        "messages.0.content.0.pdf.source.base64.data: A maximum of 100 PDF pages may be provided."
    )

    def refuse_pdf(request):
        return failure(400, too_long, times=1) if "application/pdf" in str(request) else "No file."

    model.add(refuse_pdf, refuse_pdf, refuse_pdf)
    turn = one_turn(Plain, project, attach=[project / "long.pdf"])
    assert turn.result.text == "No file."
    assert any("was removed" in notice for notice in turn.notices("warning"))


@pytest.mark.parametrize("status", [400, 401, 403])
@pytest.mark.parametrize("retries", [0, 5])
def test_an_error_is_in_the_providers_words_and_scrubbed(project, any_model, status, retries):
    any_model.add(failure(status, f"no access to this model for {TOKEN}"))
    provider = {"max_retries": retries, "api_key": "a-wrong-key"}
    result = one_turn(Shop, project, provider=provider).result
    assert (result.exit_code, result.http_status, result.retryable) == (3, status, False)
    assert "no access to this model for [secret:token]" in result.error
    assert ("rejected the credentials" in result.error) == (status == 401)


@pytest.mark.parametrize("name", ["sonnet", "qwen3"])
def test_a_server_with_only_chat_completions_is_recognised(project, chat, monkeypatch, name):
    monkeypatch.delenv("AGENTKIT_PROVIDER__KIND")
    result = one_turn(Plain, project, model=name, provider={"base_url": chat.root}).result
    assert result.exit_code == 3
    assert 'kind = "openai"' in result.error


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ('<tool_call>\n{"name": "mcp__shop__stock", "arguments": {}}\n</tool_call>', True),
        ('I will look.\n[{"name": "mcp__shop__stock", "arguments": {}}]', True),
        ('{"name": "Grep", "arguments": {"pattern": "tea"}}', True),
        ('{"name": "Ada", "age": 36}', False),
        ("Qwen marks a call with `<tool_call>`.", False),
    ],
)
def test_a_call_that_comes_as_text_gets_a_warning(project, any_model, text, is_call):
    any_model.add(text)
    warnings = one_turn(Shop, project).notices("warning")
    assert any("chat template" in warning for warning in warnings) == is_call
    assert ledger(project) == []


@pytest.mark.parametrize("name", ["sonnet", "claude-haiku-4-5"])
@pytest.mark.parametrize("tokens", [0, 2048])
def test_a_thinking_budget_works_or_is_said_to_be_ignored(project, model, name, tokens):
    model.add("Hello.")
    warnings = one_turn(Plain, project, model=name, thinking_tokens=tokens).notices("warning")
    asked = model.requests[0].get("thinking", {"type": "disabled"})
    if name == "sonnet":
        assert warnings == ["sonnet ignores thinking_tokens. Set `effort` instead."]
    else:
        assert (warnings, asked.get("budget_tokens", 0)) == ([], tokens)
        assert asked["type"] == ("enabled" if tokens else "disabled")
