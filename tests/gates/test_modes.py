import sys

import pytest

from agentkit import McpServer, tool
from agentkit.testing import call, delegate, rehearse
from tests.support.command import REPO
from tests.support.sessions import Plain, statuses
from tests.support.shop import Shop, ledger

# The table of the manual, by read, write, external and destructive.
TABLE = {
    "plan": ["run", "refuse", "refuse", "refuse"],
    "interactive": ["ask", "ask", "ask", "ask"],
    "guided": ["run", "run", "ask", "ask"],
    "autonomous": ["run", "run", "run", "refuse"],
}
OWN = [call("stock"), call("note"), call("order"), call("scrap")]
TRIAL = McpServer(command=sys.executable, args=[str(REPO / "tests/support/mcp_server.py")])


def treatment(run, subagent=None):
    """How each call was treated, given that the person always says yes."""
    seen = []
    for event in run.events:
        if getattr(event, "subagent", None) != subagent:
            continue
        if event.type == "tool_call":
            seen.append("run")
        elif event.type == "question":
            seen[-1] = "ask"
        elif event.type == "tool_result" and event.status != "ok":
            seen[-1] = "refuse" if event.status == "denied" else event.text
    return seen


@pytest.mark.parametrize("mode", TABLE)
def test_the_table_for_plugin_builtin_and_mcp_tools(project, mode):
    (project / "a").write_text("a")
    builtin = [call("Read", file_path="a"), call("Write", file_path="out/b", content="b")]
    run = rehearse(
        Shop,
        "Go.",
        script=[*OWN, *builtin, call("look"), call("post"), call("wipe"), "Done."],
        answers=["yes"] * 9,
        project=project,
        mode=mode,
        writable_dirs=["out"],
        mcp_servers={"trial": TRIAL},
    )
    read, write, external, destructive = row = TABLE[mode]
    assert treatment(run) == [*row, read, write, read, external, destructive]
    assert len(ledger(project)) == 4 - row.count("refuse")
    assert (project / "out/b").exists() == (write != "refuse")
    assert run.result.exit_code == (6 if mode == "autonomous" else 0)


@pytest.mark.parametrize("mode", TABLE)
def test_the_table_inside_a_subagent(project, mode):
    script = [delegate("scout", "Look.", [*OWN, "Looked."]), "Done."]
    run = rehearse(Shop, "Go.", script=script, answers=["yes"] * 5, project=project, mode=mode)
    assert treatment(run, "scout") == TABLE[mode]
    assert len(ledger(project)) == 4 - TABLE[mode].count("refuse")


def test_deny_beats_ask_beats_allow_by_either_name():
    rules = {"allow": ["*"], "ask": ["st*", "note"], "deny": ["mcp__shop__note"]}
    run = rehearse(Shop, "Go.", script=[*OWN, "Done."], answers=["yes"], rules=rules)
    assert treatment(run) == ["ask", "refuse", "run", "run"]
    assert run.result.exit_code == 0


def test_rules_open_nothing_in_plan_mode_but_plan_files_are_writable(project):
    agent = type("Planner", (Shop,), {"plan_files": ("out/PLAN.md",), "writable_dirs": ("out",)})
    writes = [call("Write", file_path=f"out/{name}", content="x") for name in ("PLAN.md", "b.md")]
    run = rehearse(
        agent, "Go.", script=[call("order"), *writes, "Done."], mode="plan", rules={"allow": "*"}
    )
    assert statuses(run) == ["denied", "ok", "denied"]
    assert "You are in plan mode" in str(run.requests[0]["messages"])


def test_yes_for_this_run_never_covers_a_destructive_call():
    class Careful(Shop):
        def effect_of(self, call):
            return "destructive" if call.arguments.get("item") == "everything" else None

    script = [
        call("order"),
        call("order"),
        call("order", item="everything"),
        call("scrap"),
        call("scrap"),
        "Done.",
    ]
    run = rehearse(Careful, "Go.", script=script, answers=["always"] * 4)
    assert treatment(run) == ["ask", "run", "ask", "ask", "ask"]
    assert [len(question.options) for question in run.questions] == [3, 2, 2, 2]


def test_a_guard_vetoes_and_a_gate_that_raises_denies(project):
    class Guarded(Shop):
        def guard(self, call):
            return {"tea": None, "gin": "No licence."}[call.arguments["item"]]

        def effect_of(self, call):
            return "nonsense" if call.tool == "note" else None

    script = [
        *(call("stock", item=item) for item in ("tea", "gin", "rum")),
        call("note", item="tea"),
        "Done.",
    ]
    run = rehearse(Guarded, "Go.", script=script, project=project)
    assert statuses(run) == ["ok", "denied", "denied", "denied"]
    assert ledger(project) == ["stock tea"]
    assert run.result.denials[0].reason == "No licence."


def test_a_tool_with_no_declared_effect_asks():
    class Vague(Plain):
        @tool
        def act(self):
            pass

    assert rehearse(Vague, "Go.", script=[call("act")]).result.status == "parked"


def test_a_disallowed_tool_is_not_offered_and_writable_dirs_do_not_bring_it_back():
    agent = type("NoWrites", (Shop,), {"disallowed_tools": ("Write", "order")})
    script = [call("Write", file_path="a", content=""), call("mcp__shop__order"), "Done."]
    run = rehearse(agent, "Go.", script=script, writable_dirs=["."])
    offered = {t["name"] for t in run.requests[0]["tools"]}
    assert "Edit" in offered
    assert not offered & {"Write", "mcp__shop__order"}
    assert statuses(run) == ["denied", "denied"]


def test_web_domains_narrow_fetching():
    # Interactive mode, with a person who says no: the allowed address gets as far as the question.
    urls = [
        "https://docs.a.test/x",
        "https://b.test",
        "https://nota.test",
        "https://b.test\\@a.test",
    ]
    script = [*(call("WebFetch", url=url, prompt="Read.") for url in urls), "Done."]
    run = rehearse(
        "assistant",
        "Go.",
        script=script,
        answers=["no"] * 4,
        mode="interactive",
        web_domains=["a.test"],
    )
    assert len(run.questions) == 1
    assert "docs.a.test" in run.questions[0].detail
    assert [d.reason for d in run.result.denials[1:]] == ["You may fetch only from: a.test."] * 3


def test_a_rule_for_part_of_a_tool_denies_all_of_it():
    run = rehearse(Shop, "Go.", script=[call("stock"), "Done."], rules={"deny": "stock(gin:*)"})
    assert statuses(run) == ["denied"]
