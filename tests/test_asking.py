import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import Answer, Question, UsageError
from agentkit.asking import normalise

ONCE = Question("?", options=("Yes", "No"), kind="approval")
REPEATABLE = Question("?", options=("Yes", "No", "Yes for this run"), kind="approval")
PLAN = Question("?", options=("Run it", "Keep planning", "Cancel"), kind="plan")
ONE = Question("?", options=("tea", "coffee", "milk"))
MANY = Question("?", options=("tea", "coffee", "milk"), multiple=True)


@pytest.mark.parametrize(
    ("question", "said", "meant"),
    [
        (ONCE, " YES. ", "yes"),
        (ONCE, "1", "yes"),
        (ONCE, "2", "no"),
        (ONCE, "", "no"),
        (ONCE, "3", "no: 3"),
        (ONCE, "always", "yes"),
        (ONCE, "yes, but only two", "no: yes, but only two"),
        (ONCE, "No, too dear", "no: too dear"),
        (REPEATABLE, "3", "always"),
        (REPEATABLE, "yes for this run", "always"),
        (PLAN, "3", "cancel"),
        (PLAN, "always", "no: always"),
        (ONE, "2", "coffee"),
        (ONE, "1 2", "1 2"),
        (ONE, "juice", "juice"),
        (MANY, "3, 1", "milk\ntea"),
    ],
)
def test_an_answer_is_read_against_its_question(question, said, meant):
    assert normalise(question, Answer(said)).text == meant


@given(st.text(min_size=1).filter(lambda text: any(c.isalnum() for c in text)))
def test_a_yes_with_more_words_never_approves(more):
    assert normalise(ONCE, Answer(f"yes {more}")).text.startswith("no")


@pytest.mark.parametrize(
    ("question", "answer", "meant"),
    [
        (ONCE, Answer(picked=[1]), Answer("yes")),
        (ONCE, Answer(picked=[1], words="Be quick."), Answer("yes", words="Be quick.")),
        (ONCE, Answer(picked=[2], words="too dear"), Answer("no: too dear")),
        (ONCE, Answer("yes", picked=[1]), Answer("yes")),
        (REPEATABLE, Answer(picked=[3]), Answer("always")),
        (ONE, Answer(words="2"), Answer("2")),
        (MANY, Answer("1", picked=[3], words="or juice"), Answer("tea\nmilk\nor juice")),
    ],
)
def test_the_parts_of_a_form_are_read_together(question, answer, meant):
    assert normalise(question, answer) == meant


@pytest.mark.parametrize(
    "answer",
    [Answer(picked=[0]), Answer(picked=[3]), Answer(picked=[1, 2]), Answer("no", picked=[1])],
)
def test_options_that_do_not_fit_are_refused(answer):
    with pytest.raises(UsageError):
        normalise(ONCE, answer)


@given(st.text() | st.sampled_from(["1", "yes", "Yes", "always", "3"]))
def test_words_alone_never_approve_or_pick(words):
    assert normalise(REPEATABLE, Answer(words=words)).text.startswith("no")
    assert normalise(MANY, Answer(words=words)).text == words.strip()
