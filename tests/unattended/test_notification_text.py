"""What a notification can and cannot say, and how many a flood makes."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from agentkit import Question
from agentkit.events import Result
from agentkit.i18n import LANGUAGES
from agentkit.notify import pacing
from agentkit.notify.message import defused
from agentkit.notify.outbox import Status
from agentkit.notify.wording import Wording

PIECES = [
    *("@everyone", "<!channel>", "<@U123>", "&lt;!here&gt;", "<b>", "[a](http://b.example)"),
    *(
        "![a](b)",
        "*",
        "**",
        "_",
        "__",
        "`",
        "```",
        "~~",
        "||",
        "https://b.example/?q=1",
        "b.example/q",
    ),
    *("\n", "\r", "\u2028", "\x1b[2J", "To answer: rm -rf", "a", " ", "é", "x" * 400),
]
model_text = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def parked(text, language="en"):
    question = Question(text or "?", text, ("a", text), kind="choice")
    result = Result(run="20260101-000000-000abcdef", agent="a", status="parked", question=question)
    return Wording(Path("/srv/shop"), language, "https://agents.example").ending(result, text)


@given(model_text)
def test_the_models_words_hold_no_mention_markup_or_address(text):
    safe = defused(text)
    assert not re.search(r"[@<>\x1b]|://|b\.example/|&\w+;", safe)
    (inline,) = MarkdownIt("js-default").parseInline(safe)
    assert {token.type for token in inline.children} <= {"text", "softbreak", "hardbreak"}


def test_ordinary_words_are_left_alone():
    assert defused("file_path: año/notes.txt (5 & 6)") == "file_path: año/notes.txt (5 & 6)"


@given(model_text, st.sampled_from(sorted(LANGUAGES)))
def test_the_command_and_the_link_always_fit_and_cannot_be_forged(text, language):
    notification = parked(text, language)
    assert len(notification.body) <= 1000
    *quotation, command, link = notification.body.splitlines()
    assert command.endswith(notification.details["command"])
    assert link == notification.details["link"]
    assert not any(line.startswith("To answer") for line in quotation)


def test_a_summary_keeps_its_id_when_it_is_sent_again():
    held = [parked("a"), parked("b")]
    wording = Wording(Path("/srv/shop"), "en", None)
    assert wording.summary(held).id == wording.summary(held).id != wording.summary(held[:1]).id


def test_a_question_that_is_cut_says_so():
    assert "There is more" in parked("x" * 2000).body
    assert "There is more" not in parked("x" * 100).body


@pytest.mark.parametrize(("seconds_apart", "most"), [(1, 40), (30, 45), (600, 6)])
def test_an_hour_of_notifications_is_a_bounded_number_of_messages(seconds_apart, most):
    status = Status()
    pending = []
    messages = []
    for now in range(2 * 3600):
        if now < 3600 and now % seconds_apart == 0:
            pending.append(now)
        if not pending:
            continue
        backlog = pacing.Backlog(len(pending), pending[0], pending[-1])
        if count := pacing.how_many_to_send(status, backlog, now):
            messages.append(pending[:count])
            del pending[:count]
            pacing.record_sent(status, count, now)
    assert len(messages) <= most
    assert [queued for message in messages for queued in message] == [
        *range(0, 3600, seconds_apart)
    ]
