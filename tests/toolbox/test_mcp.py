import asyncio
import json
import shutil
import sys

import pytest

from agentkit import McpServer, Session
from agentkit.asking import Answer
from agentkit.errors import ToolError
from agentkit.testing import call, rehearse, reply
from tests.support import repository
from tests.support.command import REPO
from tests.support.logins import free_port
from tests.support.mcp_servers import ATLAS, bare, connected, listed, serving
from tests.support.programs import require
from tests.support.sessions import Plain, in_loop, setup_of, statuses

TRIAL = {"command": sys.executable, "args": [str(REPO / "tests/support/mcp_server.py")]}
WITH_TOKEN = {"env": {"API_TOKEN": "{{secret:api}}"}}
SECRETS = {"api": "server-secret"}


@pytest.fixture
def everything():
    program = shutil.which("mcp-server-everything")
    require(program, "@modelcontextprotocol/server-everything, which `nox` installs")
    return program


@pytest.fixture
def port():
    return free_port()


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


def test_the_git_and_filesystem_servers_each_do_a_real_call(project, monkeypatch):
    filesystem = shutil.which("mcp-server-filesystem")
    require(filesystem, "@modelcontextprotocol/server-filesystem, which `nox` installs")
    repository.isolate_git(monkeypatch)
    repository.git(project, "init")
    repository.commit(project, {"menu.txt": "Green tea."}, "Add the menu")
    servers = {
        "git": {"command": sys.executable, "args": ["-m", "mcp_server_git"]},
        "files": {"command": filesystem, "args": [str(project)]},
    }
    script = [
        call("git_log", repo_path=str(project)),
        call("read_text_file", path=str(project / "menu.txt")),
        call("write_file", path=str(project / "menu.txt"), content="Nothing."),
        "Done.",
    ]
    run = rehearse(
        Plain, "Go.", script=script, project=project, mcp_servers=servers, mode="autonomous"
    )
    assert statuses(run) == ["ok", "ok", "denied"]
    assert "Add the menu" in run.calls[0].text
    assert run.calls[1].text == "Green tea."
    assert not [event for event in run.events if event.type == "notice"]


def test_parallel_slow_calls_to_a_server_that_takes_one_at_a_time_all_finish(tmp_path):
    # Each call outlasts the wait for a sign of life, and together they outlast a call's limit.
    server = {**bare(tmp_path, tools=[listed("slow")]), "start_timeout": 1, "call_timeout": 3}
    calls = [call("slow", sleep=1.1, number=number) for number in range(3)]
    run = rehearse(Plain, "Go.", script=[reply(*calls), "Done."], mcp_servers={"s": server})
    assert statuses(run) == ["ok"] * 3
    assert len({json.loads(made.text)["pid"] for made in run.calls}) == 1


@in_loop
async def test_a_call_that_hangs_times_out_beside_one_that_is_answered(project):
    async with connected(project, {**TRIAL, "call_timeout": 1}) as server:
        hung, answered = await asyncio.gather(
            server.request(lambda client: client.call_tool("hang")),
            server.request(lambda client: client.call_tool("look")),
            return_exceptions=True,
        )
    assert isinstance(hung, ToolError)
    assert answered.content[0].text == "looked at None"


def test_a_stdio_server_gets_the_users_proxy_and_its_password_is_scrubbed():
    env = {"HTTPS_PROXY": "http://me:open%20sesame@127.0.0.1:9", "SSL_CERT_DIR": "/certs"}
    script = [reply(*(call("variable", name=name) for name in env)), "Done."]
    run = rehearse(Plain, "Go.", script=script, mcp_servers={"atlas": ATLAS}, env=env)
    proxy, certificates = (made.text for made in run.calls)
    assert proxy.endswith("127.0.0.1:9")
    assert certificates == "/certs"
    assert "sesame" not in run.sent


@pytest.mark.parametrize(
    ("address", "password"),
    [
        ("http://me:s3cr%40t-word@proxy.test:8080", "s3cr@t-word"),
        ("me:with@sign-in-it@proxy.test", "with@sign-in-it"),
        ("socks5://someone:tiny@proxy.test", "someone:tiny@"),
    ],
)
def test_proxy_passwords_and_a_servers_own_variables(project, monkeypatch, address, password):
    monkeypatch.setenv("all_proxy", address)
    monkeypatch.setenv("https_proxy", "http://inherited.test")
    server = {"command": "true", "env": {"HTTPS_PROXY": "http://own.test"}}
    setup = setup_of(Plain, project, mcp_servers={"s": server})
    env = setup.servers["s"].env
    assert (env["all_proxy"], env["HTTPS_PROXY"]) == (address, "http://own.test")
    assert "https_proxy" not in env
    assert password not in setup.scrubber()(f"{address} and {password}")
    assert "proxy.test" in setup.scrubber()(address)


@pytest.mark.parametrize(
    ("field", "typed", "value"),
    [
        ({"type": ["null", "integer"]}, "3", 3),
        ({"type": ["boolean"]}, "1", True),
        ({"anyOf": [{"type": "number"}, {"type": "null"}]}, "1.5", 1.5),
        ({"type": "array", "items": {"type": "string"}}, "tea, milk", ["tea", "milk"]),
        ({"type": "array", "items": {"enum": ["a", "b", "c"]}}, "1,3", ["a", "c"]),
        ({"type": "array", "items": [{"type": "string"}]}, "a", ["a"]),
        ({"type": "string", "oneOf": [{"const": "a", "title": 7}, {"const": "b"}]}, "2", "b"),
        ({"type": "string", "enum": ["a", "b"], "enumNames": None}, "2", "b"),
        ({"type": "text", "title": [], "description": None, "pattern": "("}, "x", "x"),
        ({"$ref": "#/$defs/gone"}, "x", "x"),
        (True, "x", "x"),
    ],
)
@in_loop
async def test_an_odd_field_of_a_form_can_be_answered(project, field, typed, value):
    answers = ["yes", typed]

    async def ask(question):
        return Answer(answers.pop(0))

    form = {"type": "object", "properties": {"it": field}, "required": ["it"]}
    async with connected(project, bare(project, tools=[listed("a")]), ask) as server:
        result = await server.request(lambda client: client.call_tool("a", {"ask": form}))
    answer = json.loads(result.content[0].text)["answer"]
    assert answer.get("result") == {"action": "accept", "content": {"it": value}}, answer
