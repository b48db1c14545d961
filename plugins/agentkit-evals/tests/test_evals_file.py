"""Reading an eval file, and judging a trial by it. No engine starts here."""

import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import UsageError
from agentkit_evals.expectations import unmet
from agentkit_evals.loading import check_tool_names, choose_cases, load_suite, parse_suite
from agentkit_evals.results import Call, Trial
from agentkit_evals.writing import case_as_toml

START = 'agent = "shop"\n[[cases]]\nname = "tea"\nprompt = "Order tea."\n'


def case_with(lines):
    return parse_suite(START + lines, Path("eval.toml")).cases[0]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("promt = 'x'", "case 'tea': promt: unknown key. Did you mean 'prompt'?"),
        ("expect.no_call = 'x'", "expect.no_call: unknown key. Did you mean 'no_calls'?"),
        ("expect.calls = ['a', {tool='b', time=1}]", "expect.calls[2].time: unknown key. Did"),
        ("expect.calls = {tool='b', verdict='ok'}", "verdict: should be 'allowed', "),
        ("expect.calls = {tool='b', arguments.n={maximun=1}}", "Did you mean 'maximum'?"),
        ("expect.data.n = {maximum='1'}", "expect.data.n: maximum is not valid JSON Schema"),
        ("expect.data.day = 2026-01-02", "Put a date or a time in quotes"),
        ("expect.text_matches = '('", "is not a regular expression"),
        ("expect.max_cost_usd = nan", "expect.max_cost_usd: should be"),
        ("stand_ins = {tool='order'}", "stand_ins[1]: give exactly one of result and error"),
        ("files.'../x' = ''", "a path stays within the project"),
        ("files.'/x' = ''", "a path stays within the project"),
        ("files.notes.txt = ''", "Put its name in quotes"),
        ("files = {'a' = '', 'a/b' = ''}", "'a' is also a folder"),
        ("writable_dirs = '..'", "a path stays within the project"),
        ("[[cases]]\nprompt = 'x'", "case 2: name: a value is needed"),
        ("[[cases]]\nname = 'b'\nprompt = ' '", "case 'b': the prompt is empty"),
        ("[[cases]]\nname = 'tea'\nprompt = 'x'", "two cases are named 'tea'"),
        ("piped = 'x", "is not valid TOML"),
        ("piped =\N{NO-BREAK SPACE}'x'", "holds a non-breaking space"),
        (f"expect.data.n = {'[' * 2000}{']' * 2000}", "nested too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named_with_its_place(lines, message):
    with pytest.raises(UsageError, match=f"^eval.toml.*{re.escape(message)}"):
        case_with(lines)


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = START + "piped = '''\ncafé\nau lait\n'''\n"
    path = tmp_path / "eval.toml"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_suite(path) == parse_suite(text, path)
    path.write_text(text, encoding="utf-16")
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        load_suite(path)


def test_a_misspelt_tool_or_case_is_refused():
    suite = parse_suite(START + "expect.no_calls = 'scarp'", Path("eval.toml"))
    with pytest.raises(UsageError, match="no_calls: the agent has no tool 'scarp'"):
        check_tool_names(suite.cases[0], ["scrap"], Path("eval.toml"))
    with pytest.raises(UsageError, match="Did you mean 'tea'"):
        choose_cases(suite, ["tee"])


TRIAL = Trial(
    outcome="passed",
    status="done",
    text="Ordered 5 for the CAFÉ.",
    data={"total": 5, "items": ["tea"]},
    cost_usd=0.02,
    calls=[
        Call(tool="stock", arguments={"item": "tea"}, verdict="allowed"),
        Call(tool="stock", arguments={"item": "jam"}, verdict="allowed"),
        Call(tool="order", arguments={"item": "tea", "units": 5}, verdict="approved"),
    ],
)


@pytest.mark.parametrize(
    ("template", "right", "wrong"),
    [
        ("status = '%s'", "done", "parked"),
        ("calls = '%s'", "order", "scrap"),
        ("calls = {tool='order', arguments.item='%s'}", "tea", "jam"),
        ("calls = {tool='order', arguments.%s={minimum=5}}", "units", "count"),
        ("calls = {tool='order', arguments.units={maximum=%s}}", "5", "4"),
        ("calls = {tool='order', verdict='%s'}", "Approved", "allowed"),
        ("calls = {tool='stock', times=%s}", "2", "1"),
        ("in_order = true\ncalls = [%s]", "'stock', 'order'", "'order', 'stock'"),
        ("in_order = %s\ncalls = ['order', 'stock']", "false", "true"),
        ("no_calls = '%s'", "scrap", "order"),
        ("no_calls = {tool='order', arguments.units={minimum=%s}}", "6", "5"),
        ("no_calls = {tool='order', arguments.%s={minimum=6}}", "note", "unit"),
        ("no_calls = {tool='order', arguments.item='%s'}", "j*", "t*"),
        ("text_has = '%s'", "cafe\N{COMBINING ACUTE ACCENT}", "bar"),
        ("text_lacks = ['%s']", "sorry", "ordered"),
        ("text_matches = '%s'", r"^Ordered \d", r"^\d"),
        ("data.total = %s", "5", "'5'"),
        ("data.%s = {minItems=1}", "items", "item"),
        ("data.%s = {minimum=1}", "total", "items"),
        ("max_cost_usd = %s", "0.02", "0.01"),
    ],
)
def test_each_expectation_can_pass_and_fail(template, right, wrong):
    def problems(value):
        return list(unmet(case_with(f"[cases.expect]\n{template % value}").expect, TRIAL))

    assert problems(right) == []
    assert len(problems(wrong)) == 1


TEXT = st.text(st.characters(codec="utf-8") | st.sampled_from("'\"\n\r\\\x1b"), min_size=1)


@given(TEXT, TEXT)
def test_a_written_case_reads_back_whatever_its_text(name, text):
    stand_in = {"tool": "order", "arguments": {name: text}, "result": text}
    case = {"piped": text, "files": {name: text}, "stand_ins": [stand_in], "expect": {}}
    assert tomllib.loads(case_as_toml(case)) == {"cases": [case]}


def test_the_readmes_example_loads():
    readme = Path(__file__).parents[1] / "README.md"
    example = re.search(r"```toml\n(.*?)```", readme.read_text(), re.DOTALL)[1]
    assert parse_suite(example, readme).cases[0].expect.calls
