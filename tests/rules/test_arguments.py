"""Rules on arguments, judged without an engine."""

import tomllib
from dataclasses import replace

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import UsageError
from agentkit.gates.judge import judge
from agentkit.gates.policy import Call, Permissions
from agentkit.gates.similar import describe_rule, rule_like
from agentkit.project.config.layers import make_layer
from agentkit.project.config.merge import as_table
from agentkit.spec.rules import Rule, Rules, as_toml
from agentkit.toolbox.assembly import assemble
from agentkit.toolbox.tool import Tool
from tests.support.sessions import setup_of
from tests.support.trader import Trader


@pytest.fixture
def toolbox(project):
    return assemble(setup_of(Trader, project, writable_dirs=["."]))


def verdict(toolbox, rules, tool, arguments, mode="guided", **permissions):
    policy = toolbox.policy
    settings = policy.settings.model_copy(update={"rules": Rules.model_validate(rules)})
    made = Call("1", toolbox.find(tool).name, arguments)
    judged = judge(made, replace(policy, settings=settings), Permissions(mode, **permissions))
    assert judged.fault is None
    return judged.action


SMALL_TEA = {"tool": "order", "arguments": {"units": {"maximum": 10}, "item": "tea"}}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"item": "tea", "units": 10}, "allow"),
        ({"item": "tea"}, "allow"),
        ({"item": "tea", "units": "7", "note": "any"}, "allow"),
        ({"item": "tea", "units": 11}, "ask"),
        ({"item": "tea", "units": "500"}, "ask"),
        ({"item": "tea", "units": "lots"}, "ask"),
        ({"item": "Tea", "units": 1}, "ask"),
        ({"units": 1}, "ask"),
    ],
)
def test_allow_goes_by_what_the_tool_will_get(toolbox, arguments, expected):
    assert verdict(toolbox, {"allow": [SMALL_TEA]}, "order", arguments) == expected


@pytest.mark.parametrize(
    ("condition", "arguments", "is_allowed", "is_denied"),
    [
        ({"amount": {"maximum": 10}}, {"amount": "9.50"}, True, True),
        ({"amount": {"maximum": 10}}, {"amount": "10.01"}, False, False),
        ({"fee": {"maximum": 10}}, {"amount": 1, "fee": "NaN"}, False, True),
        ({"fee": 0}, {"amount": 1}, True, True),
        ({"extra": {"minimum": 5}}, {"amount": 1}, False, False),
        ({"extra": {"minimum": 5}}, {"amount": 1, "extra": "9"}, False, True),
        ({"extra": {"pattern": "^a$"}}, {"amount": 1, "extra": "a"}, True, True),
        ({"extra": {"pattern": "^a$"}}, {"amount": 1, "extra": "a\n"}, False, True),
        ({"extra": {"pattern": "^a$|^b$"}}, {"amount": 1, "extra": "a"}, True, True),
        ({"extra": {"pattern": "^a$|^b$"}}, {"amount": 1, "extra": "a\n"}, False, True),
        ({"extra": {"pattern": r"^(\$[$]\\$)"}}, {"amount": 1, "extra": "$$\\"}, True, True),
        ({"extra": {"pattern": r"^(\$[$]\\$)"}}, {"amount": 1, "extra": "$$\\\n"}, False, True),
        ({"extra": {"not": {"pattern": "^a$"}}}, {"amount": 1, "extra": "a"}, False, False),
        ({"extra": {"not": {"pattern": "^a$"}}}, {"amount": 1, "extra": "a\n"}, False, True),
        ({"extra": {"not": {"maximum": 10}}}, {"amount": 1, "extra": "500"}, False, True),
        ({"fee": {"not": {"maximum": 10}}}, {"amount": 1, "fee": "NaN"}, False, True),
        ({"extra": 1}, {"amount": 1, "extra": True}, False, False),
        ({"extra": ["a"]}, {"amount": 1, "extra": ["a"]}, True, True),
        ({"extra": {"items": {"maximum": 3}}}, {"amount": 1, "extra": [1, "9"]}, False, True),
        ({"extra": {"const": {"a": 1}}}, {"amount": 1, "extra": {"a": 1}}, True, True),
    ],
)
def test_a_doubt_never_allows_and_always_denies(
    toolbox, condition, arguments, is_allowed, is_denied
):
    rule = {"tool": "pay", "arguments": condition}
    assert (verdict(toolbox, {"allow": [rule]}, "pay", arguments) == "allow") == is_allowed
    assert (verdict(toolbox, {"deny": [rule]}, "pay", arguments) == "deny") == is_denied


@pytest.mark.parametrize(
    ("condition", "arguments", "is_allowed", "is_denied"),
    [
        ({"force": True}, {"force": True}, True, True),
        ({"force": True}, {"force": False}, False, False),
        ({"force": True}, {"ids": ["5"]}, False, False),
        ({"force": True}, {"force": "true"}, False, True),
        ({"force": {"not": {"const": True}}}, {"force": "true"}, False, True),
        ({"ids": {"contains": {"const": 5}}}, {"ids": ["5"]}, False, True),
    ],
)
def test_a_value_that_a_server_may_convert_is_a_doubt(
    project, condition, arguments, is_allowed, is_denied
):
    parameters = {"force": {"type": "boolean"}, "ids": {"items": {"type": "integer"}}}
    wipe = Tool("mcp__db__wipe", "external", schema={"properties": parameters}, server="db")
    setup = setup_of(Trader, project, mcp_servers={"db": {"command": "never-started"}})
    toolbox = assemble(setup, [wipe])
    rule = {"tool": "wipe", "arguments": condition}
    assert (verdict(toolbox, {"allow": [rule]}, "wipe", arguments) == "allow") == is_allowed
    assert (verdict(toolbox, {"deny": [rule]}, "wipe", arguments) == "deny") == is_denied


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("docs/a.md", "allow"),
        ("{project}/docs/a.md", "allow"),
        (" ./docs/a.md", "allow"),
        ("docs/../src/a.py", "ask"),
        ("docs/link/a.py", "ask"),
    ],
)
def test_a_file_tools_path_is_the_real_one(toolbox, project, path, expected):
    (project / "docs").mkdir()
    (project / "docs/link").symlink_to(project / "src")
    rules = {"allow": [{"tool": "Write", "arguments": {"file_path": {"pattern": "^docs/"}}}]}
    arguments = {"file_path": path.format(project=project), "content": ""}
    assert verdict(toolbox, rules, "Write", arguments, "interactive") == expected


def test_deny_comes_before_ask_and_ask_before_any_yes(toolbox):
    large = {"tool": "order", "arguments": {"units": {"minimum": 5}}}
    huge = {"tool": "order", "arguments": {"units": {"minimum": 50}}}
    rules = {"allow": ["order"], "ask": [large], "deny": [huge]}
    approved = frozenset({"mcp__trader__order"})
    for mode in ("guided", "interactive", "autonomous"):
        calls = [{"item": "tea", "units": units} for units in (4, 5, 50)]
        verdicts = [verdict(toolbox, rules, "order", one, mode, approved=approved) for one in calls]
        assert verdicts == ["allow", "ask", "deny"]
    assert verdict(toolbox, rules, "order", {"item": "tea"}, "plan") == "deny"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"allow": [{"tool": "a", "argument": {}}]}, "Did you mean 'arguments'"),
        ({"allow": [{"arguments": {"n": 1}}]}, "rules.allow.tool: a value is needed"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"maximun": 1}}}]}, "Did you mean 'maximum'"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"format": "email"}}}]}, "no keyword that"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"not": {"$ref": "x"}}}}]}, "no keyword that"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"maximum": "9"}}}]}, "on n: maximum is not"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"pattern": "("}}}]}, "pattern is not valid"),
        ({"allow": [{"tool": "a", "arguments": {"n": {"pattern": "a{9999999999}"}}}]}, "too large"),
        ({"allow": [{"tool": "a", "times": 0}]}, "times: should be greater than 0"),
        ({"allow": [{"tool": "a", "prefix": "ls"}]}, "only for Bash"),
        ({"allow": [{"tool": "Bash", "prefix": "git *"}]}, "no wildcard"),
        ({"allow": [{"tool": "Bash", "prefix": " "}]}, "is no prefix"),
        ({"allow": [{"tool": "Bash(ls)"}]}, "name alone"),
        ({"after_untrusted": "ask"}, "Move it above"),
        ({"allow": [["a"]]}, "a name, or a table"),
        ({"deny": [{"tool": "Bash", "prefix": "rm"}]}, "a prefix cannot deny"),
        ({"ask": [{"tool": "a", "times": 2}]}, "are for allow"),
    ],
)
def test_a_mistake_in_a_rule_is_named_once(rules, message):
    with pytest.raises(UsageError, match=message) as raised:
        make_layer("project", "agentkit.toml", {"rules": rules})
    assert "\n" not in str(raised.value)


def test_a_runs_saved_rules_load_as_they_were():
    rules = {
        "allow": ["stock", {**SMALL_TEA, "times": 3}],
        "deny": {"tool": "a", "arguments": {"n": 0}},
    }
    layer = make_layer("flags", "flags", {"rules": rules})
    assert make_layer("run", "run", as_table([layer])).options.rules == layer.options.rules


scalars = st.integers(-3, 12) | st.sampled_from(["tea", "5", "", True, False, 2.5])
values = st.recursive(
    scalars | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
plain_schemas = st.fixed_dictionaries(
    {},
    optional={
        "maximum": st.integers(0, 10),
        "pattern": st.sampled_from(["^t", "5"]),
        "enum": st.lists(scalars, min_size=1, max_size=3),
    },
)
schemas = st.recursive(
    plain_schemas,
    lambda inner: (
        st.builds(lambda key, one: {key: one}, st.sampled_from(["not", "items"]), inner)
        | st.builds(lambda one: {"properties": {"a": one}}, inner)
        | st.builds(
            lambda key, *two: {key: list(two)}, st.sampled_from(["anyOf", "oneOf"]), inner, inner
        )
    ),
    max_leaves=3,
)


@given(schemas, values)
def test_no_rule_lets_through_what_its_schema_refuses(toolbox, schema, value):
    rule = {"tool": "pay", "arguments": {"extra": schema}}
    arguments = {"amount": 1, "extra": value}
    is_valid = jsonschema.Draft202012Validator(schema).is_valid(value)
    is_allowed = verdict(toolbox, {"allow": [rule]}, "pay", arguments) == "allow"
    assert is_valid or not is_allowed
    if is_allowed or (is_valid and value is not None):
        assert verdict(toolbox, {"deny": [rule]}, "pay", arguments) == "deny"


names = st.sampled_from(["order", "scrap", "jot", "*"])
conditions = st.dictionaries(
    st.sampled_from(["item", "units"]), scalars | plain_schemas, max_size=1
)
entries = names | st.fixed_dictionaries({"tool": names, "arguments": conditions})
lists = st.lists(entries, max_size=2)
calls = st.sampled_from(
    [("order", {"item": "tea", "units": 5}), ("scrap", {"item": "tea"}), ("jot", {"text": ""})]
)


@given(
    st.fixed_dictionaries({"allow": lists, "ask": lists, "deny": lists}),
    st.sampled_from(["ask", "deny"]),
    entries,
    calls,
    st.sampled_from(["plan", "interactive", "guided", "autonomous"]),
)
def test_adding_a_deny_or_ask_rule_never_allows_more(toolbox, rules, kind, entry, made, mode):
    before = verdict(toolbox, rules, *made, mode)
    after = verdict(toolbox, {**rules, kind: [*rules[kind], entry]}, *made, mode)
    assert after != "allow" or before == "allow"
    assert after in (before, kind)


@given(st.dictionaries(st.text(max_size=5), st.text(max_size=5) | scalars | schemas, max_size=2))
def test_a_rule_is_shown_as_toml_that_means_it(arguments):
    rule = Rule(tool="order", arguments=arguments)
    shown = as_toml(rule)
    assert shown.isprintable()
    assert Rule.model_validate(tomllib.loads(f"rule = {shown}")["rule"]) == rule


@pytest.mark.parametrize(
    ("tool", "arguments", "shown"),
    [
        ("order", {"item": "tea", "units": 8}, 'order(item = "tea", 1 ≤ units ≤ 8)'),
        ("close", {"ticket_id": 8, "why": "two\nlines"}, "close(ticket_id = 8, why = *)"),
        ("pay", {"amount": -5, "to": {"a": 1}}, 'pay(amount = -5, to = {"a": 1})'),
        ("Edit", {"file_path": "a.py", "old_string": "x"}, 'Edit(file_path = "a.py")'),
        ("Bash", {"command": "git commit -m 'Fix it'"}, "Bash(git commit …)"),
        ("Bash", {"command": "uv run pytest tests/a.py"}, "Bash(uv run pytest …)"),
        ("Bash", {"command": "uv run --frozen ruff"}, 'Bash(command = "uv run --frozen ruff")'),
        ("Bash", {"command": "rm docs"}, 'Bash(command = "rm docs")'),
        ("Bash", {"command": "ls; rm a"}, None),
        ("sql", {"query": "two\nlines"}, None),
        ("send", {"to": "x" * 300}, None),
        ("ping", {}, None),
    ],
)
def test_calls_like_this(tool, arguments, shown):
    rule = rule_like(Call("1", tool, arguments), arguments, ["force"])
    assert (rule and describe_rule(rule)) == shown


def test_a_default_alone_makes_no_rule_narrow():
    sql = Call("1", "sql", {"query": "two\nlines"})
    assert rule_like(sql, {**sql.arguments, "timeout": 30}, []) is None


def test_an_argument_that_was_left_out_must_be_left_out_again():
    push = Call("1", "push", {"branch": "main"})
    force = rule_like(push, push.arguments, ["branch", "force"]).conditions["force"]
    assert (force.holds(None), force.holds(True)) == (True, False)


def test_a_run_is_warned_of_a_limit_that_lets_calls_through(project):
    sound = {"tool": "order", "arguments": {"units": {"minimum": 9}}}
    slip = {"tool": "order", "arguments": {"unit": {"minimum": 9}}}
    rules = {"deny": [sound, slip, "elsewhere"], "ask": ["bash"]}
    unknown, wrong_case = assemble(setup_of(Trader, project, rules=rules)).warnings
    assert unknown.endswith("no argument of order. Did you mean 'units'?")
    assert wrong_case == "rules.ask: \"bash\" names no tool. Did you mean 'Bash'?"
