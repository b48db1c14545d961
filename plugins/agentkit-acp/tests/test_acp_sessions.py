"""Opening, listing and loading sessions, and the life of the command itself."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from agentkit import Session
from agentkit.runs import find_run
from agentkit.testing import call


def listed(editor, project, cursor=None):
    return editor.run(editor.agent.list_sessions(str(project), cursor))


def test_a_question_outlives_its_editor_and_is_asked_again(
    start_editor, editor, model, project, orders
):
    model.add(call("order", item="tea"), "Ordered it.")
    first = start_editor("workshop", "--set", "mode=interactive")
    first.initialize()
    first.new(project)
    first.answers.append(asyncio.Event().wait)

    async def prompt_until_asked():
        prompt = asyncio.create_task(first.prompting("Order tea."))
        while first.answers:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        prompt.add_done_callback(asyncio.Task.exception)

    first.run(prompt_until_asked())
    assert "open in another process" in str(editor.refusal(editor.load, project, first.session))
    assert first.leave() == 0
    assert find_run(first.session, project).status == "parked"

    editor.answers.append("allow_once")
    assert editor.load(project, first.session).modes.current_mode_id == "interactive"
    editor.wait_for(lambda: editor.updates("usage_update"))

    methods = [message.get("method") for message in editor.received]
    assert methods.index(None) < methods.index("session/request_permission")
    assert [card["status"] for card in editor.cards()] == ["completed"]
    assert editor.text().endswith("Ordered it.")
    assert orders() == ["tea"]
    answers = [e for e in find_run(first.session, project).transcript() if e["type"] == "answer"]
    assert [answer["by"] for answer in answers] == ["acp"]


def test_an_idle_session_lets_another_process_have_its_run(editor, project):
    async def switch_to_plan():
        async with Session.resume(editor.session, project=project, agent=agent, env=env) as other:
            await other.set_mode("plan")

    env = editor.env
    agent = project / "workshop.md"
    agent.write_text("You run a workshop.")
    editor.new(project)
    editor.prompt("/hours Monday")
    editor.wait_for((find_run(editor.session, project).folder / "idle").exists)

    asyncio.run(switch_to_plan())

    assert editor.prompt("/hours Friday") == "end_turn"
    assert [u["currentModeId"] for u in editor.updates("current_mode_update")] == ["plan"]
    assert len(find_run(editor.session, project).conversation()) == 2


def test_sessions_are_listed_in_pages_and_found_only_by_their_whole_id(editor, project):
    editor.new(project)
    editor.prompt("/hours Monday")
    editor.close_session()
    run = find_run(editor.session, project)
    editor.new(project)  # Nothing has happened in this one.
    for number in range(51):
        shutil.copytree(run.folder, run.folder.with_name(f"20200101-000000-{number:09}"))
    foreign = run.folder.with_name("20200101-000000-000000000") / "run.json"
    foreign.write_text(foreign.read_text().replace('"workshop"', '"assistant"'))

    first = listed(editor, project)
    second = listed(editor, project, first.next_cursor)

    assert (first.sessions[0].session_id, first.sessions[0].title) == (run.id, "/hours Monday")
    assert (len(first.sessions), len(second.sessions), second.next_cursor) == (50, 1, None)
    assert "agent 'assistant'" in str(editor.refusal(editor.load, project, foreign.parent.name))
    for unknown in ("last", run.id[:-1], "../..", ""):
        assert editor.refusal(editor.load, project, unknown).code == -32002
    assert editor.refusal(editor.prompt, "Hello.").code == -32002

    editor.received.clear()
    editor.run(editor.agent.resume_session(run.id, str(project)))
    editor.session = run.id
    assert editor.updates("user_message_chunk") == []
    assert editor.prompt("/hours Friday") == "end_turn"
    editor.close_session()

    aliases = project / ".agentkit" / "acp"
    aliases.mkdir()
    shutil.copy(Path(__file__).with_name("samples") / "1.json", aliases / f"{run.id}.json")
    editor.load(project, "20261229-030000-0123abcde")
    assert "Open from nine on Friday." in editor.text()


def test_a_session_that_cannot_open_says_why(editor, project):
    config = project / "agentkit.toml"
    config.write_text('[mcp_servers.x]\ncommand = "x"\nenv = { TOKEN = "from-the-config" }\n')
    untrusted = str(editor.refusal(editor.new, project))
    assert "mcp_servers.x" in untrusted
    assert "`agentkit trust`" in untrusted
    assert "from-the-config" not in editor.wire

    assert "absolute path" in str(editor.refusal(editor.new, "project"))
    assert "not a folder" in str(editor.refusal(editor.new, config))

    config.write_text("")
    Path(editor.env["AGENTKIT_HOME"], "agentkit.toml").unlink()
    assert editor.refusal(editor.new, project).code == -32000


def test_without_an_editor_the_command_says_so_and_loads_no_protocol(start_editor, project):
    command = [sys.executable, "-X", "importtime", "-m", "agentkit", "acp", "workshop"]

    ended = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        env=start_editor.env,
        cwd=project,
    )

    assert (ended.returncode, ended.stdout) == (2, "")
    assert "editor's settings" in " ".join(ended.stderr.split())
    assert "agentkit_acp.stdio" in ended.stderr
    assert "acp.schema" not in ended.stderr
