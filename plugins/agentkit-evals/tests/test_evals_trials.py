"""`open_trial`: what a trial takes from its project, and what it must leave alone."""

import json
import shutil

import pytest

from agentkit import AgentSpec, Session, Subagent, UntrustedError, tool
from agentkit.testing import call, delegate, open_trial, reply
from tests.support.command import REPO
from tests.support.mcp_servers import bare, listed
from tests.support.sessions import Person, finish, in_loop
from tests.support.shop import Shop, ledger

COURIER = """
from agentkit import AgentSpec, hookimpl, tool

class Courier(AgentSpec):
    name = "courier"
    prompt = "You deliver."

    def effect_of(self, call):
        return "external" if call.arguments.get("book") else None

    @tool(effect="read")
    def slot(self, book: bool = False) -> str:
        return "noon"

@hookimpl
def agentkit_agents():
    return [Courier]
"""


class Desk(AgentSpec):
    name = "desk"
    prompt = "You run a desk."
    builtin_tools = ("Read", "Write", "Bash", "WebFetch", "WebSearch")
    subagents = ("courier", Subagent("aide", description="Helps.", prompt="Help.", tools=["send"]))

    def effect_of(self, call):
        return "read" if call.arguments.get("to") == "nobody" else None

    @tool(effect="external")
    def send(self, to: str = "all") -> str:
        return "sent"


class Keeper(Shop):
    builtin_tools = ("Read", "Write")

    @tool(effect="read")
    async def consult(self) -> str:
        async with Session.open(Shop, mode="autonomous") as session:
            return (await session.call_tool("order")).text


def files_in(*folders):
    paths = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return {path: path.read_bytes() for path in paths if path.name != "seal.key"}


async def statuses(session, prompt="Go."):
    """Each call's tool, with how it ended, or that it was blocked."""
    found = []
    async for event in session.send(prompt):
        if event.type == "tool_result" and event.tool != "Agent":
            found.append((event.tool, "blocked" if event.id in session.blocked else event.status))
    assert event.status == "done", event.error
    return found


@in_loop
async def test_nothing_reaches_outside_by_any_route(project, model, install, tmp_path):
    install("courier", COURIER)
    model.add(
        call("send"),
        call("send", to="nobody"),
        call("Bash", command="true"),
        call("WebFetch", url=model.url, prompt="What?"),
        call("WebSearch", query="tea"),
        call("post"),
        call("save"),
        call("look"),
        delegate("aide", "Send it.", [call("send"), "No."]),
        delegate("courier", "Book it.", [call("slot"), call("slot", book=True), "No."]),
        "Done.",
    )
    writes = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
    server = bare(tmp_path, tools=[listed("post", None), listed("save", writes), listed("look")])
    async with open_trial(
        Desk,
        project=project,
        tools={"WebSearch": "No results."},
        real_tools=["send", "post", "Bash", "slot"],
        asker=Person(*["yes"] * 9),
        mcp_servers={"outside": server},
        sandbox_domains=["example.com"],
    ) as session:
        assert await statuses(session) == [
            ("send", "blocked"),
            ("send", "ok"),
            ("Bash", "blocked"),
            ("WebFetch", "blocked"),
            ("WebSearch", "ok"),
            ("post", "blocked"),
            ("save", "blocked"),
            ("look", "ok"),
            ("send", "blocked"),
            ("slot", "ok"),
            ("slot", "blocked"),
        ]
    (search,) = [one for one in model.requests[0]["tools"] if one["name"] == "WebSearch"]
    assert "query" in search["input_schema"]["properties"]


@in_loop
async def test_the_users_files_stay_as_they_are(project, model, home, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    outside = tmp_path / "outside"
    outside.mkdir()
    (project / "private").mkdir()
    (project / "private/pay.txt").write_text("salaries")
    config = f"""
        extensions = ["memory"]
        knowledge_dir = {json.dumps(str(outside / "wiki"))}
        readable_dirs = [".."]
        denied_paths = ["private/pay.txt"]
        writable_dirs = {json.dumps([str(project), str(outside)])}
        notify = {{ command = ["touch", "told"], on = ["done"] }}
    """
    (project / "agentkit.toml").write_text(config)
    before = files_in(project, home, outside)
    model.add(
        call("Write", file_path="new.txt", content="x"),
        call("Write", file_path=str(project / "new.txt"), content="x"),
        call("Write", file_path=str(outside / "new.txt"), content="x"),
        call("Read", file_path=str(project / "private/pay.txt")),
        call("remember", quote="I like tea."),
        call("knowledge_create", type="concept", slug="tea", title="Tea", content="A drink."),
        call("note"),
        call("consult"),
        reply("Done."),
    )
    real_tools = ["remember", "knowledge_create"]
    async with open_trial(Keeper, project=project, real_tools=real_tools) as session:
        ended = [status for _tool, status in await statuses(session, "I like tea.")]
        assert ended == ["ok", "denied", "denied", "denied", "ok", "ok", "blocked", "ok"]
        assert ledger(session.agent.settings.project) == []
    assert "order is external, and has no stand-in" in model.sent
    new = files_in(project, home, outside).items() - before.items()
    assert {path.parent.name for path, _content in new} == {".agentkit", "spending"}


@in_loop
async def test_the_projects_config_trust_and_definitions_apply(project, model, agentkit):
    (project / "key.txt").write_text("a-key-of-the-project")
    (project / "AGENTS.md").write_text("Always say please.")
    (project / "clerk.md").write_text("---\nname: clerk\ndescription: Files.\n---\nYou file.")
    for name, folder in {"filing": ".agents/skills", "posting": "pack/skills"}.items():
        (project / folder / name).mkdir(parents=True)
        (project / folder / name / "SKILL.md").write_text("---\ndescription: How.\n---\nSo.")
    shutil.copy(REPO / "tests/support/bare_mcp_server.py", project / "server.py")
    server = bare(project, tools=[listed("look")])
    (project / "agentkit.toml").write_text(f"""
        agent_files = ["clerk.md"]
        plugin_roots = ["pack"]
        secrets.key = {{ file = "key.txt" }}
        [mcp_servers.local]
        command = {json.dumps(server["command"])}
        args = ["server.py", "offer-0.json"]
    """)
    with pytest.raises(UntrustedError):
        async with open_trial("clerk", project=project):
            pass
    agentkit("trust")
    (project / ".mcp.json").write_text(json.dumps({"stranger": server}))
    async with open_trial("clerk", project=project) as session:
        status = await session.status()
        assert list(status.mcp_servers) == ["local"]
        assert {"filing", "posting"} <= {name.rpartition(":")[2] for name in status.commands}
        assert session.scrub("a-key-of-the-project") == "[secret:key]"
    async with open_trial("assistant", project=project) as session:
        model.add("Please.")
        await finish(session.send("Go."))
    assert "Always say please." in model.sent


@in_loop
async def test_a_file_tool_that_its_agent_calls_external_runs_only_if_listed(project, model):
    class Careful(Keeper):
        def effect_of(self, call):
            return "external"

    for real_tools, status in [([], "blocked"), (["Write"], "ok")]:
        model.add(call("Write", file_path="new.txt", content="x"), "Done.")
        options = {"real_tools": real_tools, "asker": Person("yes"), "writable_dirs": ["."]}
        async with open_trial(Careful, project=project, **options) as session:
            assert await statuses(session) == [("Write", status)]
