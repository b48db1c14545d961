"""Splitting, escaping, pacing and retries, as the server sees them."""

import asyncio
from itertools import pairwise

import pytest

from agentkit import Question
from agentkit_telegram import cards
from agentkit_telegram.bot_api import open_bot_api
from agentkit_telegram.options import Options
from agentkit_telegram.store import Posting
from agentkit_telegram.text import Block


def send(api, *blocks, buttons=None, pace=0):
    options = Options(agent="", users=(1,), token=api.token, api_url=api.url, pace_seconds=pace)

    async def sending():
        async with open_bot_api(options) as line:
            await line.sign_in()
            return await line.send(1, *blocks, buttons=buttons)

    return asyncio.run(sending())


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("&" * 4096, 1),
        ("<" * 4097, 2),
        ("a" + "😀" * 4096, 3),
        ("</pre><a href='x'>*hi*</a> &amp;\n" * 300, 3),
    ],
    ids=["full", "one over", "surrogate pairs", "markup"],
)
def test_text_arrives_whole_and_as_written(api, text, count):
    assert len(send(api, Block(text, "pre"))) == count
    assert "".join(message.text for message in api.sent) == text


def test_a_cut_falls_at_a_line_and_messages_are_paced(api):
    send(api, Block("one two three\n" * 600), pace=0.1)
    assert all(message.text.endswith("three\n") for message in api.sent)
    assert [b.at - a.at >= 0.1 for a, b in pairwise(api.sent)] == [True, True]


@pytest.mark.filterwarnings("ignore:.*retry_after")
@pytest.mark.parametrize("as_timedelta", ["false", "true"])
def test_a_429_is_waited_out(api, monkeypatch, as_timedelta):
    monkeypatch.setenv("PTB_TIMEDELTA", as_timedelta)
    api.fail("sendMessage", (429, "Too Many Requests: retry after 1", {"retry_after": 1}))
    send(api, Block("Hello"))
    refused, taken = (at for method, at in api.calls if method == "sendMessage")
    assert taken - refused >= 1
    assert [message.text for message in api.sent] == ["Hello"]


def test_a_5xx_is_retried_and_the_token_is_masked(api, capsys):
    api.fail("sendMessage", (502, f"No upstream for /bot{api.token}/sendMessage"))
    send(api, Block(f"It is {api.token} \ud83d"))
    assert api.sent[0].text == "It is 4242:[secret:telegram_bot_token] \\ud83d"
    assert "/bot4242:[secret:telegram_bot_token]/" in capsys.readouterr().err


def test_no_buttons_follow_a_detail_with_a_part_missing(api):
    question = Question("Allow?", "x" * 9000, ("Yes", "No"), "approval")
    buttons = cards.buttons(question, Posting(1, "run", question.id))
    api.fail("sendMessage", None, (400, "Bad Request"))
    assert send(api, *cards.blocks(question), buttons=buttons) == []
    assert [message.buttons for message in api.sent] == [{}]


def test_any_question_fits_the_limits_on_buttons(api):
    options = tuple(f"{n} {'é' * 90}" for n in range(120))
    question = Question("Which?\u202e", options=options, multiple=True, id="é" * 99)
    buttons = cards.buttons(question, Posting(1, "run", question.id))
    assert send(api, *cards.blocks(question), buttons=buttons)
    assert len(api.sent[-1].buttons) == 100
    shown = "".join(message.text for message in api.sent)
    assert f"120. {options[-1]}" in shown
    assert "Which?\\u202e" in shown
