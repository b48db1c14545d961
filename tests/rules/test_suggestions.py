"""Which rules are suggested for which answers."""

import random
from datetime import UTC, datetime

import pytest

from agentkit.gates.judge import judge
from agentkit.gates.policy import Call, Permissions
from agentkit.hindsight.printing import as_config
from agentkit.hindsight.suggesting import suggest_rules
from agentkit.toolbox.assembly import assemble
from tests.support.past_runs import made, review_of, suggested, tried, write_run
from tests.support.sessions import setup_of
from tests.support.trader import Trader

ABSENT = {"type": "null"}
PROSE = "Please leave this one by the back door, behind the bins, number"
EVERY_CALL_ASKS = {"mode": "interactive", "writable_dirs": ["."]}


def orders(*units, item="tea", answer="yes", **more):
    return [made("order", answer, item=item, units=one, **more) for one in units]


def between(low, high):
    return {"minimum": low, "maximum": high}


def order_rule(item, units, note=ABSENT):
    return {"tool": "order", "arguments": {"item": item, "units": units, "note": note}}


FIVE = orders(1, 2, 3, 4, 5)


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (orders(1, 2, 3, 4), []),
        (orders(2, "2", 2, 2, 2), [order_rule("tea", 2)]),
        (FIVE + orders(90, item="gin"), [order_rule("tea", between(1, 5))]),
        (
            orders(1, 2, 3) + orders(2, 4, item="gin"),
            [order_rule({"enum": ["gin", "tea"]}, between(1, 4))],
        ),
        (
            FIVE + orders(50, 51, 52, 53, 54, item="gin"),
            [order_rule("tea", between(1, 5)), order_rule("gin", between(50, 54))],
        ),
        (
            FIVE + orders(9, answer="no") + orders(20, 21, 22, 23, 24),
            [order_rule("tea", between(1, 5)), order_rule("tea", between(20, 24))],
        ),
        (FIVE + orders(3.0, answer="no"), []),
        (FIVE + orders(3, item="gin", answer="no"), [order_rule("tea", between(1, 5))]),
        # The value that the person replaced is lost, so it may have been any.
        (FIVE + orders(9, changes={"units": 70}), []),
        ([made("order", item=f"item {number}") for number in range(9)], []),
        (
            [made("order", item="tea", note=f"{PROSE} {number}") for number in range(5)],
            [order_rule("tea", 1, {"type": "string"})],
        ),
        (
            orders(1, 1, 1) + orders(1, 1, note="soon"),
            [order_rule("tea", 1, {"anyOf": [{"const": "soon"}, ABSENT]})],
        ),
        (orders(1, 2, 3, 4, 5, item="[secret:KEY]"), []),
        (orders(1, 2, 3, 4, 5, item="\ud800"), []),
        ([made("order", item="tea", line={"id": f"typed_{n}"}) for n in range(5)], []),
    ],
)
def test_rules_on_values(project, calls, expected):
    write_run(project, calls)
    assert suggested(project) == expected


@pytest.mark.parametrize(
    ("yeses", "no", "prefixes"),
    [
        (["git status -s"] * 5, "git status -s; rm a", ["git status -s"]),
        ([f"pytest -q tests/{n}.py" for n in range(5)], "pytest --lf", ["pytest -q"]),
        ([f"git push origin b{n}" for n in range(5)], "git push origin main", []),
        (["git status", "git log", "git diff", "git show", "git blame a"], "ls", []),
        ([f"python3 -c 'print({n})'" for n in range(5)], "ls", []),
        (["ls | wc"] * 5, "ls", []),
        (["git log -1"] * 5 + [f"git log a{n}.py" for n in range(5)], "ls", ["git log"]),
    ],
)
def test_prefixes(project, yeses, no, prefixes):
    calls = [made("Bash", command=line) for line in yeses]
    write_run(project, [*calls, made("Bash", "no", command=no)], **EVERY_CALL_ASKS)
    assert suggested(project) == [{"tool": "Bash", "prefix": prefix} for prefix in prefixes]


@pytest.mark.parametrize(
    ("paths", "condition"),
    [
        ([f"notes.d/{n}.md" for n in range(5)], {"pattern": r"^notes\.d/[^/]+$"}),
        ([f"notes/{n}/a.md" for n in range(5)], {"pattern": "^notes/"}),
        (["notes/a.md"] * 5, "notes/a.md"),
        (["a.md"] * 3 + ["b.md"] * 2, {"enum": ["a.md", "b.md"]}),
        (["src/a.py"] * 3 + ["src/b.py"] * 2, {"enum": ["src/a.py", "src/b.py"]}),
    ],
)
def test_paths(project, paths, condition):
    calls = [made("Write", file_path=str(project / path), content=path) for path in paths]
    calls.append(made("Write", "no", file_path="notes/../src/main.py", content=""))
    write_run(project, calls, **EVERY_CALL_ASKS)
    assert suggested(project) == [{"tool": "Write", "arguments": {"file_path": condition}}]


@pytest.mark.parametrize(
    ("config", "why"),
    [
        ('rules.ask = ["order"]', "an ask rule"),
        ('rules.deny = ["order"]', "denied now"),
        ('rules.allow = ["order"]', "allowed now"),
        ('rules.allow = [{ tool = "order", times = 1 }]', "`times`"),
        ('after_untrusted = "ask"', "a stranger's text"),
        ('secrets.blend = { value = "oolong" }', None),
    ],
)
def test_nothing_is_suggested_that_would_not_help_or_would_show_a_secret(project, config, why):
    write_run(project, [made("fetch", None), *orders(1, 2, 3, 4, 5, 6, item="oolong")])
    assert len(suggested(project)) == 1
    (project / "agentkit.toml").write_text(config)
    found = suggest_rules(review_of(project))
    assert not found.clusters
    assert why is None or why in found.passed_over.most_common()[0][0]


def test_yeses_that_get_no_rule_are_counted_with_their_tool_and_reason(project):
    too_few = "no 5 calls of order fit one narrow rule"
    write_run(project, orders(1, 2, 3, 4))
    assert suggest_rules(review_of(project)).passed_over == {too_few: 4}
    write_run(project, orders(5) + orders(3, answer="no"))
    with_a_no = f"{too_few} that leaves out those which were refused or edited"
    assert suggest_rules(review_of(project)).passed_over == {with_a_no: 5}


def test_a_no_counts_though_it_is_older_than_since(project):
    write_run(project, orders(3, answer="no") + orders(1, 1, 1, 1, 1, item="gin"))
    write_run(project, FIVE + orders(1, 1, 1, 1, 1, item="rum"))
    record = project / ".agentkit/runs/20260101-000000/run.json"
    record.write_text(record.read_text().replace(f'"{datetime.now(UTC):%Y}-', '"2001-'))
    assert suggested(project, since=datetime(2002, 1, 1, tzinfo=UTC)) == [order_rule("rum", 1)]


def test_what_is_allowed_now_is_kept_and_a_destructive_tool_is_marked(project, home):
    (home / "agentkit").mkdir()
    (home / "agentkit/agentkit.toml").write_text('rules.allow = ["pay"]')
    hostile = 'a"\n]\nmode = "autonomous" # \x7f\u2028\\'
    write_run(project, [made("pay", None, amount=1)] + [made("scrap", item=hostile)] * 5)
    assert suggested(project) == ["pay", {"tool": "scrap", "arguments": {"item": hostile}}]
    text = as_config(suggest_rules(review_of(project)))
    assert "# DESTRUCTIVE" in text
    assert {(one.tool, one.after) for one in tried(project, text)} == {("scrap", "allowed")}


def test_a_servers_tool_is_judged_by_the_record_and_no_server_starts(project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text('mcp_servers.desk.command = "no-such-program"')
    line = {"full_name": "mcp__desk__close", "effect": "destructive"}
    write_run(project, [made("close", line=line, queue="billing")] * 5)
    assert suggested(project) == [{"tool": "mcp__desk__close", "arguments": {"queue": "billing"}}]
    write_run(project, [made("close", "no", line={"full_name": None})])  # Its default is unknown.
    assert suggested(project) == []


def any_call(chance):
    answer = chance.choices(["yes", "no"], [12, 1])[0]
    match chance.randrange(4):
        case 0:
            note = chance.choice([None, None, "soon", f"{PROSE} {chance.random()}"])
            units = chance.choice([1, 2, "3", 4.0, chance.randrange(40)])
            item = chance.choice(["tea", "tea", "gin", 'r"um\n', f"x{chance.randrange(9)}"])
            return made("order", answer, item=item, units=units, note=note)
        case 1:
            extra = chance.choice([None, 1, 1.0, True, "1", [None, 1], {"a": None}, {"a": 1}])
            return made("pay", answer, amount=chance.choice([1, 2.5, "7", 90]), extra=extra)
        case 2:
            start = chance.choice(["git status", "git push", "ls", "make 'a b'", "ls; ls"])
            words = chance.choices(["-s", "a.py", "'a.py'", "*.md", "$X"], k=chance.randrange(3))
            return made("Bash", answer, command=" ".join([start, *words]))
    folder = chance.choice(["", "a/", "a/b/", "./a/b/../", "a+/", "c d/e/"])
    return made("Write", answer, file_path=f"{folder}{chance.randrange(8)}.md", content="")


@pytest.mark.parametrize("seed", range(6))
def test_every_rule_allows_five_yeses_and_no_no_at_the_real_gate(project, seed):
    chance = random.Random(seed)
    calls = [any_call(chance) for _ in range(200)]
    for start in range(0, len(calls), 50):
        write_run(project, calls[start : start + 50], **EVERY_CALL_ASKS)
    rules = suggested(project)
    assert len({rule["tool"] for rule in rules}) >= 3
    for rule in rules:
        assert "after_untrusted" not in rule
        toolbox = assemble(setup_of(Trader, project, rules={"allow": [rule]}, **EVERY_CALL_ASKS))
        spared = []
        for one in calls:
            if one["tool"] == rule["tool"]:
                call = Call("id", toolbox.find(one["tool"]).name, one["of"])
                if judge(call, toolbox.policy, Permissions("interactive")).action == "allow":
                    spared.append(one["answer"])
        assert set(spared) == {"yes"}, rule
        assert len(spared) >= 5, rule
