import json
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from agentkit import McpServer, Session
from agentkit.testing import call, rehearse
from tests.support.command import REPO, wait_for
from tests.support.programs import require
from tests.support.sessions import Plain, in_loop, statuses

TRIAL = {"command": sys.executable, "args": [str(REPO / "tests/support/mcp_server.py")]}
WITH_TOKEN = {"env": {"API_TOKEN": "{{secret:api}}"}}
SECRETS = {"api": "server-secret"}


@pytest.fixture
def everything():
    program = shutil.which("mcp-server-everything")
    require(program, "@modelcontextprotocol/server-everything, which `nox` installs")
    return program


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(port, *argv):
    with subprocess.Popen(
        ["env", f"PORT={port}", *argv], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_the_reference_server_over_stdio(everything, project):
    class Connected(Plain):
        def mcp_servers(self):
            return {"all": McpServer(command=everything, env={"GIVEN": "yes"})}

    def read_first(request):
        listing = request["messages"][-1]["content"][0]["content"][0]["text"]
        return call("read_resource", uri=listing.split()[0])

    script = [
        call("get-sum", a=2, b=3),
        call("get-env"),
        call("get-roots-list"),
        call("get-tiny-image"),
        call("trigger-long-running-operation", duration=0.4, steps=2),
        call("list_resources"),
        read_first,
        "Done.",
    ]
    run = rehearse(Connected, "Go.", script=script, project=project, env={"UNRELATED": "x"})
    assert statuses(run) == ["ok"] * 7
    assert "is 5" in run.calls[0].text
    variables = json.loads(run.calls[1].text)
    assert variables["GIVEN"] == "yes"
    assert not variables.keys() & {"UNRELATED", "ANTHROPIC_API_KEY"}
    assert project.as_uri() in run.calls[2].text
    assert '"type": "image"' in json.dumps(run.requests[-1])
    assert any(e.type == "notice" and e.level == "progress" and "1/2" in e.text for e in run.events)
    assert len(run.calls[6].text) > 100


@pytest.mark.parametrize(
    ("kind", "path", "transport"), [("streamableHttp", "/mcp", "http"), ("sse", "/sse", "sse")]
)
def test_the_reference_server_over_the_network(everything, port, kind, path, transport):
    with serving(port, everything, kind) as url:
        servers = {"all": {"url": url + path, "transport": transport}}
        run = rehearse(
            Plain, "Go.", script=[call("echo", message="hi"), "Done."], mcp_servers=servers
        )
    assert run.calls[0].text == "Echo: hi"


def test_elicitation_is_put_to_the_person(everything):
    options = {"mcp_servers": {"all": {"command": everything}}, "rules": {"allow": "*"}}
    script = [call("trigger-elicitation-request"), "Done."]
    run = rehearse(
        Plain, "Go.", script=script, answers=["yes", "Tea Lover", "1", *[""] * 20], **options
    )
    assert "'all' asks for your input" in run.questions[0].title
    assert '"name": "Tea Lover"' in run.calls[0].text
    assert '"check": true' in run.calls[0].text
    assert run.result.status == "done"
    assert rehearse(Plain, "Go.", script=script, **options).result.status == "refused"


def test_a_server_that_dies_or_hangs_mid_call_is_named_and_connected_again():
    script = [
        call("look", tags={"any": "key"}),
        call("die"),
        call("look"),
        call("hang"),
        call("look"),
        "Done.",
    ]
    servers = {"trial": {**TRIAL, **WITH_TOKEN, "call_timeout": 3}}
    run = rehearse(Plain, "Go.", script=script, mcp_servers=servers, secrets=SECRETS)
    assert statuses(run) == ["ok", "error", "ok", "error", "ok"]
    assert run.calls[0].text == "looked at {'any': 'key'}"
    assert "'trial' failed during the call" in run.calls[1].text
    assert "dying with [secret:api]" in run.calls[1].text
    assert "no answer in 3 seconds" in run.calls[3].text


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": "sh", "args": ["-c", "echo bad $API_TOKEN >&2"]}, "bad [secret:api]"),
        ({"command": "sh", "args": ["-c", "cat >/dev/null"], "start_timeout": 1}, "no answer in 1"),
        ({"command": "no-such-program"}, "no-such-program"),
    ],
)
def test_a_server_that_does_not_start_fails_the_run_unless_optional(server, said):
    def attempt(**more):
        servers = {"docs": {**server, **WITH_TOKEN, **more}}
        return rehearse(Plain, "Go.", script=["Done."], mcp_servers=servers, secrets=SECRETS)

    result = attempt().result
    assert result.status == "failed"
    assert "'docs' did not start" in result.error
    assert said in result.error
    assert attempt(optional=True).result.status == "done"


@in_loop
async def test_headers_come_from_secrets_and_a_restarted_server_is_found_again(
    project, model, port
):
    server = {
        "url": f"http://127.0.0.1:{port}/mcp",
        "headers": {"Authorization": "Bearer {{secret:api}}"},
    }
    async with Session.open(
        Plain, project=project, mcp_servers={"web": server}, secrets=SECRETS
    ) as session:
        for _ in range(2):
            with serving(port, TRIAL["command"], *TRIAL["args"], str(port)):
                assert (await session.call_tool("header")).text[::-1] == "Bearer server-secret"
        assert (await session.call_tool("header")).status == "error"


def test_a_secret_goes_to_one_servers_tool_and_an_ambiguous_name_is_an_error():
    def attempt(bound):
        secrets = {"api": {"value": "server-secret", "tools": [bound]}}
        script = [*(call(f"mcp__{name}__post", text="{{secret:api}}") for name in "ab"), "Done."]
        return rehearse(
            Plain,
            "Go.",
            script=script,
            mcp_servers={"a": TRIAL, "b": TRIAL},
            secrets=secrets,
            mode="autonomous",
        )

    assert "Write mcp__a__post or mcp__b__post" in attempt("post").result.error
    run = attempt("mcp__a__post")
    assert statuses(run) == ["ok", "denied"]
    assert run.calls[0].text == "posted 13 characters: [secret:api]"
