import json
import os
import signal
import socket
import subprocess

import pytest

from agentkit.testing import call, failure, reply
from tests.support.command import wait_for

KEYS = {
    "run",
    "agent",
    "status",
    "text",
    "data",
    "denials",
    "question",
    "usage",
    "error",
    "http_status",
    "retryable",
}
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"units": {"type": "integer"}},
    "required": ["units"],
}


def test_the_answer_goes_to_stdout_and_all_else_to_stderr(agentkit, model):
    model.add(reply("Looking.", call("Read", file_path=".env")), "**Tea** \x1b[2Jis [red]low.")
    done = agentkit("run", "shop", "What is low?", input="tea: 2")
    assert done.stdout == "**Tea** \\x1b[2Jis [red]low.\n"
    assert "Refused Read" in done.stderr
    assert "$0.00" in done.stderr
    assert "\x1b" not in done.stderr
    assert "What is low?\n\n<input>\ntea: 2\n</input>" in model.sent


def test_json_and_jsonl(agentkit, model):
    model.add(*[call("Read", file_path=".env"), "Done."] * 2)
    result = agentkit.json("run", "shop", "Go.")
    assert set(result) == KEYS
    assert (result["status"], result["text"], result["error"]) == ("done", "Done.", None)
    assert [set(denial) for denial in result["denials"]] == [{"tool", "reason"}]
    assert set(result["usage"]) == {"cost_usd", "input_tokens", "output_tokens"}

    done = agentkit("run", "assistant", "Go.", "--output=jsonl", "--quiet")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [e["type"] for e in lines] == [
        "start",
        "tool_call",
        "denial",
        "tool_result",
        "text",
        "result",
    ]
    assert (set(lines[-1]), done.stderr) == (KEYS | {"type"}, "")


@pytest.mark.parametrize("text", ["/clear", "/compact now", "@open.txt", "!ls"])
def test_piped_text_stays_text(agentkit, model, project, text):
    (project / "open.txt").write_text("pulled in")
    model.add("Ok.")
    agentkit("run", "assistant", input=text)
    assert model.requests[0]["messages"][0]["content"][-1]["text"] == text
    assert "pulled in" not in model.sent


def test_attachments(agentkit, model, project):
    (project / "my notes.txt").write_bytes("Café\r\n".encode("utf-16"))
    (project / "doc.pdf").write_bytes(b"%PDF-1.4\n%%EOF")
    model.add("Ok.")
    agentkit("run", "shop", "Read.", "--attach", "my notes.txt", "--attach", "doc.pdf")
    assert '<file name="my notes.txt">\nCafé\n' in model.sent
    assert "application/pdf" in model.sent


@pytest.mark.parametrize(
    ("args", "given", "said"),
    [
        (["shpo", "Hi."], b"", "Did you mean 'shop'"),
        (["shop"], b"", "nothing to do"),
        (["shop", "Hi.", "--mode", "auto"], b"", "mode: should be"),
        (["shop", "Hi.", "--set", "modl=x"], b"", "Did you mean"),
        (["shop", "Hi.", "--max-turns", "many"], b"", "--max-turns"),
        (["shop", "Hi.", "--attach", "absent"], b"", "No such file"),
        (["shop", "Hi.", "--attach", "~nobody-here/x"], b"", "No such file"),
        (["shop", "Hi.", "--attach", ".env"], b"", "denied path"),
        (["shop", "Hi.", "--schema", "absent"], b"", "does not exist"),
        (["shop", "Hi.", "--project", "absent"], b"", "not a folder"),
        (["shop"], b"\x00\x01\x02\x81" * 9 + b"\x00", "not text"),
        (["shop"], b"x" * (8 * 2**20 + 1), "over 8 MiB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_wrong_usage_exits_2_and_nothing_runs(agentkit, model, project, args, given, said):
    result = agentkit.json("run", *args, input=given, code=2)
    assert (set(result), result["status"]) == (KEYS, None)
    assert said in result["error"]
    assert (model.requests, list(project.glob(".agentkit/runs/*"))) == ([], [])


def test_no_credentials_exit_3_without_waiting_for_input(agentkit):
    process = agentkit.start("run", "shop", "Hi.", stdin=subprocess.PIPE)
    assert process.wait(60) == 3
    assert "ANTHROPIC_API_KEY" in process.stderr.read()


def test_a_service_that_always_answers_429(agentkit, model):
    model.add(failure(429, "Slow down."))
    done = agentkit("run", "shop", "Hi.", code=3)
    assert (done.stdout, "429" in done.stderr) == ("", True)


def test_a_wrong_key_is_not_retried_for_minutes(agentkit, model):
    model.add(failure(401))
    done = agentkit("run", "shop", "Hi.", "--set", "provider.max_retries=15", code=3)
    assert "rejected the credentials" in done.stderr
    assert len(model.requests) <= 3


def test_a_service_that_cannot_be_reached(agentkit):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"provider.base_url=http://127.0.0.1:{closed.getsockname()[1]}"
        result = agentkit.json(
            "run", "shop", "Hi.", "--set", url, "--set", "provider.max_retries=0", code=3
        )
    assert result["status"] == "provider_error"


def test_a_silent_pipe_gets_a_notice_and_late_input_is_kept(agentkit, model):
    model.add("Ok.")
    process = agentkit.start("run", "assistant", "Hi.", stdin=subprocess.PIPE)
    assert "--no-stdin" in process.stderr.readline()
    assert process.communicate("late words")[0] == "Ok.\n"
    assert "late words" in model.sent


def test_a_silent_pipe_still_times_out_or_can_be_skipped(agentkit, model):
    model.add("Ok.")
    assert (
        agentkit.start("run", "shop", "Hi.", "--timeout", "1", stdin=subprocess.PIPE).wait(60) == 4
    )
    assert agentkit.start("run", "shop", "Hi.", "--no-stdin", stdin=subprocess.PIPE).wait(60) == 0


def test_a_schema_gives_data_or_exit_1(agentkit, model, project):
    (project / "s.json").write_text(json.dumps(SCHEMA), encoding="utf-8-sig")
    model.add(call("StructuredOutput", units="many"), call("StructuredOutput", units=4))
    assert json.loads(agentkit("run", "shop", "Count.", "--schema", "s.json").stdout) == {
        "units": 4
    }
    model.add(*["No."] * 5)
    done = agentkit("run", "shop", "Count.", "--schema", "s.json", code=1)
    assert (done.stdout, "without the structured result" in done.stderr) == ("", True)


def continuation(done):
    return done.stderr.partition("To continue: agentkit ")[2].splitlines()[0].split()


def test_turns_run_out_and_the_printed_command_continues(agentkit, model):
    model.add(call("stock"), call("stock"), "Done.")
    done = agentkit("run", "shop", "Go.", "--max-turns", "2", code=4)
    assert done.stdout == ""
    assert agentkit(*continuation(done)).stdout == "Done.\n"


def test_the_spend_is_remembered_across_resumes(agentkit, model):
    model.add(reply(call("stock"), input_tokens=100_000), "Done.")
    done = agentkit("run", "shop", "Go.", "--max-budget", "0.05", code=4)
    again = agentkit.json("resume", "last", "Go on.", code=4)
    assert (again["usage"]["cost_usd"] > 0.05, len(model.requests)) == (True, 1)
    assert agentkit(*continuation(done)).stdout == "Done.\n"


def test_time_runs_out_even_in_a_tool_that_never_returns(agentkit, model, install):
    install(
        "stuck",
        """
        import time
        from agentkit import AgentSpec, hookimpl, tool

        class Stuck(AgentSpec):
            name, prompt = "stuck", "Wait."

            @tool(effect="read")
            def wait(self):
                print("noise from a plugin")
                time.sleep(600)

        agentkit_agents = hookimpl(lambda: [Stuck])
        """,
    )
    model.add(call("wait"))
    result = agentkit.json("run", "stuck", "Go.", "--timeout", "6", code=4)
    assert result["error"] == "The time limit of 6 s ran out."


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_interrupts_and_the_run_resumes(agentkit, model, number, code):
    model.add(reply("Never.", delay=100), "Done.")
    process = agentkit.start("run", "shop", "First words.", "--output", "json")
    wait_for(lambda: model.requests)
    os.killpg(process.pid, number)  # As a terminal or a service manager does: the engine too.
    assert json.loads(process.communicate()[0])["status"] == "interrupted"
    assert process.returncode == code
    agentkit("resume", "last", "Go on.")
    assert "First words." in json.dumps(model.requests[-1])


def test_write_names_its_flag_and_then_grants(agentkit, model, project):
    (project / "writer.md").write_text("---\ntools: Write\n---\nWrite.")
    model.add(*[call("Write", file_path="out/a", content="a"), "Done."] * 2)
    assert "--write DIR" in agentkit("run", "writer.md", "Go.").stderr
    assert not (project / "out").exists()
    agentkit("resume", "last", "Again.", "--write", "out")
    assert (project / "out/a").read_text() == "a"
    assert agentkit("runs", "undo", "last").stdout == "Restored out/a\n"
    assert not (project / "out/a").exists()
