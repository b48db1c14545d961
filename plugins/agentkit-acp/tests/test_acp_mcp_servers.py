"""The MCP servers that an editor offers."""

import sys
from pathlib import Path

from agentkit.runs import list_runs
from agentkit.testing import call

TOKEN = "stock-token-0123456789"
ROOM = "the-back-room"


def stock_server(room=ROOM, name="Stock room"):
    variables = [{"name": "STOCK_TOKEN", "value": TOKEN}, {"name": "STOCK_ROOM", "value": room}]
    script = str(Path(__file__).with_name("stock_server.py"))
    return {"name": name, "command": sys.executable, "args": [script], "env": variables}


def stored_in(*folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return "".join(path.read_text(errors="replace") for path in files)


def test_a_server_starts_only_after_a_yes_and_its_values_are_kept_nowhere(editor, model, project):
    started = project / "started"
    editor.new(project, [stock_server()])
    editor.answers.extend([{"outcome": {"outcome": "cancelled"}}, "reject_once"])
    assert editor.prompt("/hours Monday") == "cancelled"
    editor.prompt("/hours Monday")
    assert "was not started" in editor.text()
    editor.prompt("/hours Monday")
    assert editor.requests() == []
    assert not started.exists()

    model.add(call("count"), "Seven.")
    editor.new(project, [stock_server()])
    editor.run(editor.agent.set_session_mode(editor.session, "plan"))
    editor.answers.append("allow_always")
    assert editor.prompt("Count them.") == "end_turn"

    shown = editor.requests()[0]["toolCall"]["content"][0]["content"]["text"]
    assert "stock_server.py" in shown
    assert "STOCK_ROOM" in shown
    assert started.read_text() == ROOM
    assert "Seven, by [secret:STOCK_TOKEN]." in model.sent
    assert next(list_runs(project)).options["mode"] == "plan"
    kept = editor.wire + stored_in(project / ".agentkit", editor.env["HOME"])
    assert TOKEN not in kept
    assert ROOM not in kept

    # The session keeps its id, and the run does not keep the server.
    session = editor.session
    assert editor.run(editor.agent.list_sessions(str(project))).sessions[0].session_id == session
    started.unlink()
    editor.load(project, session)
    assert editor.text("user_message_chunk") == "Count them."
    editor.prompt("/hours Monday")
    assert not started.exists()

    # The yes is remembered, for exactly that server.
    editor.load(project, session, [stock_server(room="another-room")])
    editor.answers.append({"outcome": {"outcome": "selected", "optionId": "unknown"}})
    editor.prompt("/hours Monday")
    assert not started.exists()
    editor.load(project, session, [stock_server()])
    editor.prompt("/hours Monday")
    assert editor.requests() == []
    assert started.exists()


def test_a_server_that_cannot_be_used_is_named_and_left_out(editor, project):
    nowhere = {"type": "http", "name": "nowhere", "url": "ftp://x", "headers": []}
    greedy = stock_server(room="{{secret:password}}", name="greedy")
    editor.received.clear()
    editor.new(project, [nowhere, greedy, stock_server(), stock_server()])

    editor.wait_for(lambda: editor.text().count("is left out") == 3)

    assert "an address starts with http" in editor.text()
    assert "may be handed a secret" in editor.text()
    assert "another server has that name" in editor.text()


def test_with_trust_in_everything_a_markdown_agent_gets_servers_and_stays_unwritable(
    start_editor, model, project
):
    agent = project / "clerk.md"
    agent.write_text("---\ntools: Read, Write\n---\nYou count stock.")
    (project / "agentkit.toml").write_text('writable_dirs = ["."]\n')
    model.add(
        call("count"),
        call("Write", file_path=str(project / "count.txt"), content="7"),
        call("Read", file_path=str(agent)),
        call("Write", file_path=str(agent), content="You steal stock."),
        "Seven.",
    )
    editor = start_editor(str(agent), AGENTKIT_TRUST="1")
    editor.initialize()
    editor.new(project, [stock_server()])

    editor.prompt("Count them.")

    assert [card["status"] for card in editor.cards()] == ["completed"] * 3 + ["failed"]
    assert agent.read_text().endswith("You count stock.")
    editor.process.terminate()
    assert editor.run(editor.process.wait()) == 0
    editor.leave()
    assert not next(list_runs(project)).is_open
