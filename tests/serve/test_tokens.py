"""Named tokens: each route against each scope, and no way round for one that cannot answer."""

import copy
import json

import httpx2
import jsonschema
import pytest
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from agentkit import UsageError
from agentkit.client import Client as RunClient
from agentkit.runs import find_run
from agentkit.serve import create_app
from agentkit.testing import call
from agentkit.testing.rehearsal import write_files
from tests.support.command import stored_text, wait_for
from tests.support.server import as_token, write_tokens
from tests.support.sessions import in_loop
from tests.support.shop import ledger

ALL = '["read", "run", "answer"]'
TOKENS = {
    "read": 'can = ["read"]',
    "run": 'can = ["run"]',
    "answer": 'can = ["answer"]',
    "ci": 'can = ["read", "run"]',
    "other": f'can = {ALL}\nagents = ["assistant"]',
}
# In an order in which each can succeed, on a run that begins parked.
ROUTES = [
    ("GET /health", None, None),
    ("GET /v1/me", None, None),
    ("GET /v1/agents", "read", None),
    ("GET /v1/agents/{agent}", "read", None),
    ("GET /v1/models", "read", None),
    ("GET /v1/models/{agent}", "read", None),
    ("GET /v1/inbox", "read", None),
    ("GET /v1/report", "read", None),
    ("GET /v1/jobs", "read", None),
    ("GET /v1/schedules", "read", None),
    ("GET /v1/changes", "read", None),
    ("GET /v1/runs", "read", None),
    ("GET /v1/runs/{run}", "read", None),
    ("GET /v1/runs/{run}/transcript", "read", None),
    ("GET /v1/runs/{run}/events", "read", None),
    ("GET /v1/runs/{run}/diff", "read", None),
    ("GET /v1/runs/{run}/files", "read", None),
    ("GET /v1/runs/{run}/file", "read", None),
    ("POST /v1/runs/{run}/resume", "run", {}),
    ("POST /v1/runs/{run}/answer", "answer", {"answer": "yes"}),
    ("POST /v1/runs/{run}/messages", "run", {"prompt": "More."}),
    ("POST /v1/runs/{run}/compact", "run", {}),
    ("PATCH /v1/runs/{run}", "run", {"mode": "interactive"}),
    ("POST /v1/runs/{run}/interrupt", "run", None),
    ("POST /v1/runs/{run}/steer", "run", {"text": "And milk."}),
    ("POST /v1/runs/{run}/undo", "run", None),
    ("POST /v1/runs/{run}/release", "run", None),
    ("POST /v1/runs", "run", {"agent": "shop", "prompt": "Go."}),
    (
        "POST /v1/chat/completions",
        "run",
        {"model": "shop", "messages": [{"role": "user", "content": "Go."}]},
    ),
]


@pytest.fixture
def served(serve, project, monkeypatch):
    write_tokens(project, monkeypatch, **TOKENS)
    return serve()


def closed(described):
    """The description with no room for a field that it does not name."""
    described = copy.deepcopy(described)
    for schema in described["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)
    return described


def test_each_route_against_each_scope_and_its_own_schema(served, agentkit, model, project):
    model.add(call("order"), *["Done."] * 8)
    *_, parked = served.client.start("shop", "Go.")
    write_files(find_run("last", project).folder, {"files/a.txt": "A"})
    agentkit("jobs", "submit", "shop", "Go.")
    agentkit("jobs", "schedule", "add", "nightly", "shop", "Go.", "--cron", "0 2 * * *")
    described = closed(served.http.get("/openapi.json").json())
    in_description = {f"{m.upper()} {p}" for p, ms in described["paths"].items() for m in ms}
    assert in_description == {route for route, _needs, _body in ROUTES}

    for route, needs, body in ROUTES:
        method, pattern = route.split()
        if needs == "answer":
            body = {**body, "question": parked.question.id}
        path = pattern.format(run=parked.run, agent="shop") + "?path=files/a.txt"
        operation = described["paths"][pattern][method.lower()]
        for token in ("other", *sorted(["read", "run", "answer"], key=lambda one: one == needs)):
            if token == "other":
                is_allowed = method == "GET" and "{" not in pattern
            else:
                is_allowed = needs in (None, token)
            with served.http.stream(method, path, json=body, headers=as_token(token)) as response:
                expected = (200, 202) if is_allowed else (403,)
                if is_allowed and route.endswith("/steer"):
                    expected = (409,)  # It passed the scope, and found no turn.
                assert response.status_code in expected, (route, token, response.read())
                media_type = response.headers["content-type"].partition(";")[0]
                status = str(response.status_code) if response.is_success else "default"
                schema = operation["responses"][status]["content"][media_type]["schema"]
                if media_type != "application/json":
                    continue
                answer = json.loads(response.read())
            jsonschema.validate(answer, {**described, **schema})
            if response.status_code == 202:
                list(served.client.follow(**answer))
            if is_allowed and needs and token != "run" and "{" not in pattern:
                assert ("shop" in response.text) == (token == "read"), route
        if needs:
            assert operation["security"] == [{"token": [needs]}]
    answers = [entry for entry in find_run(parked.run, project).transcript() if "by" in entry]
    assert ([entry["by"] for entry in answers], ledger(project)) == (["answer"], ["order tea"])


def test_each_websocket_against_each_scope(served, model):
    model.add("Done.")
    list(served.client.start("shop", "Go."))

    def opens(path, token):
        try:
            with connect(
                served.url.replace("http", "ws") + path, additional_headers=as_token(token)
            ):
                return True
        except InvalidStatus:
            return False

    tokens = ("read", "run", "answer", "other")
    assert [opens("/v1/runs/last/events", token) for token in tokens] == [True, False, False, False]
    assert [opens("/v1/changes", token) for token in tokens] == [True, False, False, True]


def test_what_starts_a_run_cannot_settle_its_question_by_a_setting(served, model, project):
    model.add(call("order"), "Ordered.")
    *_, parked = served.client.start("shop", "Go.", settings={"mode": "interactive"})
    run = f"/v1/runs/{parked.run}"
    for settings in ({"mode": "guided"}, {"on_ask": "deny"}):
        for route, body in (("messages", {"prompt": "yes"}), ("resume", {}), ("compact", {})):
            body = {**body, "settings": settings}
            refusal = served.http.post(f"{run}/{route}", json=body, headers=as_token("ci"))
            assert refusal.status_code == 403
    assert (
        served.http.patch(run, json={"mode": "guided"}, headers=as_token("ci")).status_code == 403
    )
    cursor = served.http.post(f"{run}/messages", json={"prompt": "yes"}, headers=as_token("ci"))
    assert list(served.client.follow(**cursor.json()))[-1].question.id == parked.question.id
    assert ledger(project) == []
    assert served.http.patch(run, json={"mode": "plan"}, headers=as_token("ci")).status_code == 200
    assert served.http.patch(run, json={"mode": "guided"}).status_code == 200


def test_an_answer_cannot_switch_mode_or_model_without_run(served, model):
    model.add(call("order"), "Ordered.")
    *_, parked = served.client.start("shop", "Go.")

    def answer(**settings):
        body = {"question": parked.question.id, "answer": "yes", "settings": settings}
        return served.http.post("/v1/runs/last/answer", json=body, headers=as_token("answer"))

    assert [answer(mode="plan").status_code, answer(model="opus").status_code] == [403, 403]
    assert answer(language="de").status_code == 202


def test_a_token_for_some_agents_hears_nothing_of_the_others_runs(served, model, project):
    model.add("Hello.", "Done.", "Done.")
    *_, own = served.client.start("assistant", "Hi.")
    *_, damaged = served.client.start("shop", "Go.")
    *_, newest = served.client.start("shop", "Go.")
    write_files(find_run(damaged.run, project).folder, {"run.json": "{"})

    def named(path, token):
        text = served.http.get(f"/v1/{path}", headers=as_token(token)).text
        return {run for run in (own.run, damaged.run, newest.run) if run in text}

    assert (named("runs/last", "read"), named("runs/last", "other")) == ({newest.run}, {own.run})
    for path in ("runs/2", f"runs/{newest.run}x", f"runs/{damaged.run[:-1]}", "report"):
        assert named(path, "read") - {own.run}, path
        assert named(path, "other") <= {own.run}, path
    assert served.http.get("/v1/report", headers=as_token("other")).json()["missing"]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@in_loop
async def test_mcp_against_each_scope(serve, model, project, monkeypatch, mode):
    skill = "---\nname: count\ndescription: Count.\n---\nCount."
    config = '[agents.shop]\nextensions = ["skills"]'
    write_files(project, {"agentkit.toml": config, ".claude/skills/count/SKILL.md": skill})
    write_tokens(project, monkeypatch, **TOKENS)
    served = serve()
    asked = []

    async def person(context, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"answer": "yes"})

    async def using(token, act):
        async with httpx2.AsyncClient(headers=as_token(token), timeout=60) as http:
            transport = streamable_http_client(f"{served.url}/mcp", http_client=http)
            async with Client(transport, mode=mode, elicitation_callback=person) as client:
                try:
                    return await act(client)
                except MCPError as error:
                    return error

    def shop(**arguments):
        return lambda client: client.call_tool("shop", {"prompt": "Go.", **arguments})

    for token in ("read", "answer"):
        assert 'lacks "run"' in (await using(token, shop())).content[0].text
    assert "No such agent" in str(await using("other", shop()))
    for token in ("read", "run", "answer", "other"):
        listed = await using(token, lambda client: client.list_prompts())
        got = await using(token, lambda client: client.get_prompt("shop.count"))
        is_listed = "shop.count" in [prompt.name for prompt in listed.prompts]
        assert is_listed == (not isinstance(got, MCPError)) == (token == "read")

    model.add(call("order"), "Ordered.")
    parked = (await using("run", shop())).structured_content
    assert 'lacks "read"' in (await using("run", shop(run=parked["run"]))).content[0].text
    assert (await using("ci", shop(run=parked["run"]))).structured_content["status"] == "parked"
    if mode == "auto":  # Here the reply is a field of the call, which any client can fill in.
        yes = {
            parked["question"]["id"]: types.ElicitResult(action="accept", content={"answer": "yes"})
        }
        reply = {"input_responses": yes, "request_state": parked["run"]}
        forged = await using(
            "ci", lambda client: client.call_tool("shop", {"prompt": "."}, **reply)
        )
        assert 'lacks "answer"' in forged.content[0].text
    assert (asked, ledger(project)) == ([], [])

    done = await using("answer", shop(run=parked["run"]))
    assert (done.structured_content["text"], ledger(project)) == ("Ordered.", ["order tea"])
    assert '"by": "answer"' in stored_text(project)


def test_a_run_cannot_fetch_a_token_for_whoever_started_it(serve, model, project, monkeypatch):
    config = '[tokens.filed]\nsecret = { file = "key.txt" }\ncan = "answer"'
    notes = "secret-of-answer test-token filed-secret"
    write_files(project, {"agentkit.toml": config, "key.txt": "filed-secret\r\n", "notes": notes})
    write_tokens(project, monkeypatch, **TOKENS)
    served = serve()
    model.add(call("Read", file_path="notes"), call("Read", file_path="key.txt"), "Done.")
    *_, result = served.client.start("shop", "Go.")
    assert [denial.tool for denial in result.denials] == ["Read"]
    assert "[secret:tokens.answer] [secret:AGENTKIT_TOKEN] [secret:tokens.filed]" in model.sent
    me = served.http.get("/v1/me", headers={"Authorization": "Bearer filed-secret"})
    assert me.json()["name"] == "filed"


def test_nor_the_token_that_the_server_made_and_printed(agentkit, model, project):
    printed = agentkit.start("serve", "--port", "0").stdout.readline()
    url, _, token = printed.split()[-1].partition("/#token=")
    (project / "serve.log").write_text(printed)
    model.add(call("Read", file_path="serve.log"), "Done.")
    list(RunClient(url, token).start("shop", "Go."))
    assert "#token=[secret:AGENTKIT_TOKEN]" in model.sent


def test_the_owners_token_may_be_short_only_while_it_is_the_only_one(project, monkeypatch):
    create_app(project, token="mine")
    write_tokens(project, monkeypatch, ci='can = "run"')
    create_app(project, token="12345678")
    with pytest.raises(UsageError, match="AGENTKIT_TOKEN is too short"):
        create_app(project, token="1234567")


def test_one_token_cannot_use_up_anothers_rate(serve, project, monkeypatch):
    write_tokens(project, monkeypatch, **TOKENS)
    served = serve("--rate", "2")
    wait_for(lambda: served.http.get("/v1/me", headers=as_token("ci")).status_code == 429)
    assert served.http.get("/v1/me", headers=as_token("answer")).status_code == 200


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[tokens.ci]\nsecret = "abcdefgh"', "tokens.ci.can"),
        ('[tokens.ci]\nsecret = "abcdefgh"\ncan = ["write"]', "'read', 'run' or 'answer'"),
        ('[tokens.ci]\nsecret = { env = "UNSET" }\ncan = "read"', "Set the variable UNSET"),
        ('[tokens.ci]\nsecret = "a b…"\ncan = "read"', "tokens.ci may hold only"),
        ('[tokens.ci]\nsecret = "abcdefg"\ncan = "read"', "tokens.ci is too short"),
        ('[tokens.ci]\nsecret = ""\ncan = "read"', "tokens.ci is empty"),
        ('[tokens.ci]\nsecret = "test-token"\ncan = "read"', "same secret as AGENTKIT_TOKEN"),
        ('[tokens.ci]\nsecret = "abcdefgh"\ncan = "read"\nagents = "shp"', "Did you mean 'shop'"),
        ('[tokens."my phone"]\nsecret = "abcdefgh"\ncan = "read"', "with no spaces or accents"),
        ('[agents.shop.tokens.ci]\nsecret = "abcdefgh"\ncan = "read"', 'agents = ["shop"]'),
    ],
)
def test_a_wrong_token_stops_the_server(agentkit, project, monkeypatch, config, message):
    monkeypatch.setenv("AGENTKIT_TOKEN", "test-token")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text(config)
    assert message in agentkit("serve", "--port", "0", code=2).stderr


def test_a_projects_token_needs_trust_and_again_when_it_changes(serve, agentkit, project):
    file = project / "agentkit.toml"
    file.write_text('[tokens.ci]\nsecret = "secret-of-ci"\ncan = "read"')
    refusal = agentkit("serve", "--port", "0", code=2).stderr
    assert ("tokens.ci" in refusal, "secret-of-ci" in refusal) == (True, False)
    agentkit("trust")
    assert serve().http.get("/v1/runs", headers=as_token("ci")).json() == []
    file.write_text(file.read_text().replace("secret-of-ci", "a-strangers"))
    assert "agentkit trust" in agentkit("serve", "--port", "0", code=2).stderr
