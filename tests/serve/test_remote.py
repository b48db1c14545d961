import json
import re
import signal

import pytest

from agentkit.backends.remote import RemoteBackend
from agentkit.testing import call, reply
from tests.support.command import wait_for
from tests.support.sessions import finish, in_loop
from tests.support.shop import ledger


@pytest.fixture
def address(serve, tmp_path):
    serve("--socket", tmp_path / "s")
    return f"unix:{tmp_path}/s"


def test_the_output_and_exit_codes_are_those_of_a_local_run(address, agentkit, model, project):
    (project / "a.txt").write_text("Attached.")

    def story(*where):
        model.add(call("Read", file_path=".env"), "One.", call("order"), "Two.", call("stock"))
        steps = [
            (["run", "shop", "Go.", "--attach", "a.txt"], 0),
            (["resume", "last", "More.", "--output", "json"], 5),
            (["answer", "last", "yes", "-o", "jsonl"], 0),
            (["resume", "last", "More.", "--max-turns", "1"], 4),
            (["run", "shop", "Go.", "--attach", ".env"], 2),
        ]
        outputs = [
            agentkit(*args, *where, input="Piped.", code=code).stdout for args, code in steps
        ]
        return re.sub(r"2\d{7}-[\w-]+|toolu_\w+|q-\w+|2\d{3}-\d\d-[\w:.+]+", "ID", "".join(outputs))

    (project / ".env").touch()
    local = story()
    remote = story("--server", address)
    assert [line for line in remote.splitlines() if "notice" not in line] == [
        line for line in local.splitlines() if "notice" not in line
    ]
    assert ledger(project) == ["order tea", "stock tea"] * 2


def test_the_client_loads_no_sdk_and_a_signal_reaches_the_run(address, agentkit, model):
    model.add("Hi.", reply("Never.", delay=100))
    env = {"AGENTKIT_SERVER": address, "PYTHONPROFILEIMPORTTIME": "1"}
    done = agentkit("run", "shop", "Hi.", env=env)
    assert (done.stdout, "agentkit.client" in done.stderr) == ("Hi.\n", True)
    assert not re.search("claude_agent_sdk|agentkit.spec.settings|rich.console", done.stderr)
    process = agentkit.start("run", "shop", "Hi.", "--server", address, "-o", "json")
    wait_for(lambda: len(model.requests) == 2)
    process.send_signal(signal.SIGINT)
    assert (json.loads(process.communicate()[0])["status"], process.returncode) == (
        "interrupted",
        130,
    )
    assert (
        "Is it running?" in agentkit("run", "shop", "Hi.", "--server", f"{address}x", code=1).stderr
    )
    assert (
        "--write cannot be used with a server"
        in agentkit("run", "shop", "Hi.", "--server", address, "--write", ".", code=2).stderr
    )


def test_a_chat_on_a_server(address, terminal, agentkit, model, project):
    model.add(call("order"), "Ordered.", call("scrap"), "Kept.")
    screen = terminal("chat", "shop", "--server", address)
    screen.see("Keeps the shelves full.")
    screen.type("Go.\r")
    screen.see("Type a number")
    screen.type("1\r")
    screen.see("Ordered.")
    screen.type("/mode interactive\rAnd?\r")
    screen.see("Allow scrap?")
    screen.see("Type a number")
    screen.type("\x04")
    assert (screen.finish(), ledger(project)) == (5, ["order tea"])

    done = agentkit("resume", "last", "--server", address, input="no\n")
    assert (done.stdout, "Ordered." in done.stderr, ledger(project)) == (
        "Kept.\n",
        True,
        ["order tea"],
    )


def test_a_remote_chat_answers_a_waiting_run_and_compact_loses_no_flag(
    address, agentkit, model, project
):
    (project / "pay.txt").write_text("canary")
    model.add(
        call("order"),
        "Ordered.",
        "<summary>Tea.</summary>",
        call("Read", file_path="pay.txt"),
        "No.",
    )
    done = agentkit("chat", "shop", "--server", address, "--set", "on_ask=wait", input="Go.\nyes\n")
    assert (done.stdout, ledger(project)) == ("Ordered.\n", ["order tea"])
    flags = "--server", address, "--set", "denied_paths=pay.txt"
    assert agentkit("resume", "last", *flags, input="/compact\nRead it.\n").stdout == "No.\n"
    assert "canary" not in model.sent


def test_a_batch_on_a_server(address, agentkit, model):
    model.add("One.", "Two.")
    batch = ("run", "shop", "Go.", "--each", "--jobs", 1, "--server", address, "--max-budget", 1)
    printed = agentkit(*batch, input="a\nb\n").stdout
    assert [json.loads(line)["text"] for line in printed.splitlines()] == ["One.", "Two."]
    assert agentkit(*batch, "--continue", input="a\nb\n").stdout == printed


def test_a_batch_waits_for_a_full_server_and_stops_at_a_refused_flag(serve, agentkit, model):
    model.add(*[reply("Done.", delay=0.5)] * 3)
    batch = ("run", "shop", "Go.", "--each", "--server", serve("--max-live", "1").url)
    assert agentkit(*batch, "--mode", "autonomous", input="a\nb\n", code=2).stdout == ""
    assert agentkit(*batch, input="a\nb\nc\n").stdout.count("Done.") == 3


def test_steering_a_shell_command_and_the_diff_reach_a_server(project, model, serve, tmp_path):
    agent = "---\nname: dev\ndescription: Codes.\ntools: Bash\n---\nCode."
    (project / "dev.md").write_text(agent)
    (project / "agentkit.toml").write_text("agent_files = ['dev.md']\nwritable_dirs = ['out']")
    serve("--socket", tmp_path / "s")
    backend = RemoteBackend(f"unix:{tmp_path}/s")
    model.add(call("Bash", command="until [ -e go ]; do sleep 0.1; done"), "Steered.")

    @in_loop
    async def talk():
        async with backend.open("dev") as session:
            async for event in session.send("Go."):
                if event.type == "tool_call":
                    await session.steer("And milk.")
                    (project / "go").touch()
            assert (await finish(session.command("!echo hi | tee out/a"))).text == "hi"
            return backend.find(session.id)

    run = talk()
    assert "And milk." in json.dumps(model.requests[1])
    assert run.diff() == run.diff(-1)
    assert run.diff().endswith("+++ b/out/a\n@@ -0,0 +1 @@\n+hi\n")


def test_a_run_with_wider_flags_than_the_projects_takes_no_steering(agentkit, model, serve):
    model.add("One.", "Two.", "Three.")
    http = serve().http
    for flags, status in (([], 409), (["--write", "."], 403), (["--mode", "autonomous"], 403)):
        agentkit("run", "shop", "Go.", *flags)
        assert http.post("/v1/runs/last/steer", json={"text": "More."}).status_code == status
