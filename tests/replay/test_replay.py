import asyncio
import json
import shutil
import sys

import pytest

from agentkit import AgentSpec, Config, Secret, Session, UsageError, tool
from agentkit.project.files.workspace import Workspace
from agentkit.replay.replaying import replay
from agentkit.runs import find_run
from agentkit.testing import call, delegate, rehearse, reply
from tests.replay import stories
from tests.support.command import REPO
from tests.support.sessions import finish
from tests.support.shop import Shop, ledger


def replayed(project, agent=None, **flags):
    folder = find_run("last", project).folder
    return asyncio.run(replay(folder, Workspace.find(project), flags, agent))


def changes(findings):
    return [(one.call, one.tool, one.what, one.was, one.now) for one in findings.differences]


def contents(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def test_a_long_run_replays_and_a_new_rule_is_found(agentkit, project, home, model, no_key):
    asyncio.run(stories.a_busy_week(project, model))
    no_key()
    shutil.rmtree(project / "out")
    before = contents(project, home)
    assert agentkit("runs", "replay", "last").stdout == "Compared 14 of 14 calls. No difference.\n"
    assert contents(project, home) == before

    with (project / "agentkit.toml").open("a") as config:
        config.write('[rules]\ndeny = ["Edit"]\nask = ["Write"]\nallow = ["scrap"]\n')
    found = agentkit.json("runs", "replay", "last", code=1)
    assert (found["compared"], found["not_checked"]) == (14, [])
    assert {(d["turn"], d["tool"], d["subagent"], d["now"]) for d in found["differences"]} == {
        (1, "Edit", None, "denied"),
        (2, "Write", "scout", "asked"),
        (2, "scrap", "scout", "allowed"),
    }
    assert "rules forbid Edit" in found["differences"][0]["why"]


def test_each_call_is_judged_in_the_mode_that_it_had(agentkit, project, model):
    asyncio.run(stories.a_change_of_plan(project, model))
    findings = replayed(project)
    assert (findings.compared, findings.differences, findings.not_checked) == (6, [], [])


def test_counts_and_the_untrusted_mark(agentkit, project, model):
    asyncio.run(stories.a_strangers_letter(project, model))
    findings = replayed(project)
    assert (findings.compared, findings.differences, findings.not_checked) == (9, [], [])

    looser = stories.COUNTED.replace("times = 2", "times = 1").replace('"ask"', '"allow"')
    (project / "agentkit.toml").write_text(looser)
    printed = agentkit("runs", "replay", "last", code=1).stdout.splitlines()
    assert printed[:2] == ["Turn 1, call 2 (order): Order tea", "  verdict: was allowed, now asked"]
    assert printed[3:6] == [
        "Turn 2, call 8 (scrap): scrap()",
        "  verdict: was asked, now allowed",
        "  A rule allows it.",
    ]


def test_changed_tools_and_guards_are_differences(project):
    class Changed(Shop):
        subagents = ()
        leak = None

        @tool(effect="write")
        def stock(self, item: str = "tea") -> str: ...

        @tool(effect="write")
        def note(self, item: str = "coffee") -> str: ...

        @tool(effect="external")
        def order(self, item: str, units: int) -> str: ...

        def guard_prompt(self, text):
            return "Too terse."

    script = [call("leak"), call("stock"), call("note"), call("order", item="tea"), "Done."]
    rehearse(Shop, "Go.", script=script, answers=["yes"], project=project)
    assert changes(replayed(project, Changed)) == [
        (None, None, "message", "accepted", "refused"),
        (1, "leak", "verdict", "allowed", "denied"),
        (2, "stock", "effect", "read", "write"),
        (3, "note", "arguments", '{"item": "tea"}', '{"item": "coffee"}'),
        (4, "order", "verdict", "asked", "invalid"),
    ]

    class Picky(Shop):
        def guard_answer(self, text, data):
            return "Say how many."

    [difference] = replayed(project, Picky).differences
    assert (difference.what, "Say how many." in difference.why) == ("ending", True)


def test_nothing_runs_and_no_secret_is_needed(project, install, model, monkeypatch):
    class Keyed(Config):
        key: Secret

    class Busy(AgentSpec[Keyed]):
        name = "busy"
        prompt = "Work."
        builtin_tools = ("Bash",)

        def on_open(self):
            Shop.record(self, "opened")

        def on_event(self, event):
            Shop.record(self, "heard")

        def context(self):
            return Shop.record(self, "briefed")

    install(
        "listener",
        """
        from agentkit import hookimpl

        @hookimpl
        def agentkit_on_event(project):
            (project / "heard").touch()
        """,
    )
    server = {"command": sys.executable, "args": [str(REPO / "tests/support/mcp_server.py")]}
    config = 'mode = "autonomous"\nsandbox = false\n[rules]\nallow = ["Bash"]\n'
    config += '[agents.busy.config]\nkey = { env = "BUSY_KEY" }\n[mcp_servers.outside]\n'
    (project / "agentkit.toml").write_text(
        config + f"command = {json.dumps(server['command'])}\nargs = {json.dumps(server['args'])}\n"
    )

    async def record():
        async with Session.open(Busy, project=project) as session:
            assert (await finish(session.command("!touch typed"))).status == "done"
            assert (await finish(session.send("Go."))).status == "done"

    monkeypatch.setenv("BUSY_KEY", "a-real-key")
    model.add(reply(call("Bash", command="touch made"), call("post", **{"page[size]": 1})), "Done.")
    asyncio.run(record())
    monkeypatch.delenv("BUSY_KEY")
    for name in ("typed", "made", "heard", "ledger"):
        (project / name).unlink()
    (project / "agentkit.toml").write_text(config + 'command = "touch"\nargs = ["started"]\n')
    before = contents(project)

    findings = replayed(project, Busy)
    assert (findings.compared, findings.differences) == (3, [])
    assert ["'outside'" in sentence for sentence in findings.not_checked] == [True]
    assert contents(project) == before

    (project / "agentkit.toml").write_text(config.removesuffix("[mcp_servers.outside]\n"))
    assert changes(replayed(project, Busy)) == [(3, "post", "verdict", "allowed", "denied")]


def test_an_old_run_of_a_project_that_has_moved(agentkit, project):
    shutil.copytree(REPO / "tests/samples/1/project", project, dirs_exist_ok=True)
    shutil.move(project / "runs", project / ".agentkit/runs")
    printed = agentkit("runs", "replay", "last").stdout
    assert printed.endswith("Compared 6 of 6 calls. Nothing differs in what was compared.\n")
    assert "effects and defaults" in printed
    assert ledger(project) == []

    transcript = find_run("last", project).folder / "transcript.jsonl"
    transcript.write_text('{"type": "call", "time": "2026"}\n')
    with pytest.raises(UsageError, match=r"transcript\.jsonl is damaged"):
        replayed(project)


def test_a_count_goes_to_the_subagent_that_came_first(project):
    ordered = asyncio.Event()

    async def order(**arguments):
        ordered.set()

    async def stock(**arguments):
        await ordered.wait()

    (project / "agentkit.toml").write_text('rules.allow = [{ tool = "order", times = 1 }]')
    slow = delegate("scout", "Slow.", [call("stock"), call("order", item="late"), "Done."])
    busy = delegate("scout", "Busy.", [*[call("note")] * 4, call("order"), "Done."])
    tools = {"order": order, "stock": stock}
    script = [reply(slow, busy), "Done."]
    rehearse(Shop, "Go.", script=script, answers=["no"], tools=tools, project=project)
    findings = replayed(project, Shop)
    assert (findings.compared, findings.differences) == (9, [])

    findings = replayed(project, Shop, rules={"deny": ["Agent"]})
    assert [difference.tool for difference in findings.differences] == ["Agent", "Agent"]
    assert (findings.compared, len(findings.not_checked)) == (2, 7)
