import json
import stat

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from agentkit import UsageError
from agentkit.client import Client
from agentkit.testing import call, reply
from tests.support.shop import TOKEN


def test_every_route_but_health_needs_the_token_and_the_right_host_and_origin(serve):
    served = serve("--allow-host", "agents.test")
    described = served.http.get("/openapi.json").json()["paths"]
    routes = [
        (m, path.format(run="last", agent="shop")) for path, ms in described.items() for m in ms
    ]
    for method, path in [*routes, ("get", "/"), ("post", "/mcp"), ("get", "/openapi.json")]:
        answer = served.http.request(method, path, headers={"Authorization": "Bearer wrong"})
        assert answer.status_code == (200 if path == "/health" else 401), path
    with pytest.raises(InvalidStatus):
        connect(served.url.replace("http", "ws") + "/v1/runs/last/events")

    def status(**headers):
        return served.http.get("/v1/agents", headers=headers).status_code

    assert [
        status(host="other.test"),
        status(origin="http://other.test"),
        status(origin="null"),
    ] == [403] * 3
    assert [status(), status(host="agents.test:80"), status(origin=served.url)] == [200] * 3


def test_a_token_is_made_and_shown_once_and_the_socket_is_its_owners(agentkit, model, tmp_path):
    process = agentkit.start("serve", "--port", "0", "--socket", tmp_path / "s")
    unix, tcp = (process.stdout.readline().split()[-1] for _ in range(2))
    url, _, token = tcp.partition("#token=")
    assert stat.S_IMODE((tmp_path / "s").stat().st_mode) == 0o600
    assert Client(unix).request("GET", "agents") == Client(url, token).request("GET", "agents")
    with pytest.raises(UsageError, match="token"):
        Client(url).request("GET", "agents")
    assert "Cannot listen" in agentkit("serve", "--socket", tmp_path / "s", code=2).stderr
    process.terminate()
    assert token not in "".join(process.communicate())
    assert not (tmp_path / "s").exists()


def test_a_request_can_narrow_but_never_loosen(serve, model, project):
    (project / "agentkit.toml").write_text("mode = 'interactive'\nmax_budget_usd = 1")
    (project / "mine.md").write_text("Do anything.")
    served = serve("shop")

    def status(agent="shop", attachments=(), **settings):
        body = {"agent": agent, "prompt": "Go.", "settings": settings, "attachments": attachments}
        return served.http.post("/v1/runs", json=body).status_code

    assert [status(mode="guided"), status(max_budget_usd=2)] == [403, 403]
    wider = {
        "rules": {"allow": "*"},
        "writable_dirs": ".",
        "sandbox": False,
        "config": {},
        "project": "/",
    }
    assert {status(**{key: value}) for key, value in wider.items()} == {400}
    assert {status(model=name) for name in ("--settings", "a b", "opus\n", "")} == {400}
    assert [status("mine.md"), status("assistant")] == [404, 404]
    assert status(attachments=[{"name": ".env", "content": "YQ=="}]) == 400
    body = {"agent": "shop", "attachments": [{"name": "a.zip", "content": "UEsAAAAA"}]}
    refusal = served.http.post("/v1/runs", json=body).json()["error"]["message"]
    assert refusal.startswith("a.zip is not text.")
    assert model.requests == []

    model.add(call("present_plan", plan="Go."), "Done.")
    *_, parked = served.client.start(
        "shop", "Go.", settings={"mode": "plan", "max_budget_usd": 0.5}
    )
    list(served.client.answer(parked.run, parked.question.id, "yes"))
    assert served.client.request("GET", "runs", parked.run)["mode"] == "interactive"
    assert served.http.patch(f"/v1/runs/{parked.run}", json={"mode": "guided"}).status_code == 403


def test_limits_refuse_quickly_and_logs_hold_nothing_that_was_sent(serve, model):
    served = serve("--max-live", "1", "--rate", "20")
    model.add(reply("Slow.", delay=100))
    body = {"agent": "shop", "prompt": TOKEN, "piped": "x" * 2**20}
    assert [served.http.post("/v1/runs", json=body).status_code for _ in "ab"] == [202, 429]
    assert served.http.post("/v1/runs/last/messages", json={"prompt": "More."}).status_code == 409
    assert (
        served.http.post("/v1/runs", content=(bytes(2**20) for _ in range(33))).status_code == 413
    )
    assert served.http.post("/v1/runs", content=b"[" * 10_000).status_code == 400
    assert served.http.get("/v1/runs/s3cret?x=s3cret").status_code == 404
    assert {served.http.get("/v1/agents").status_code for _ in range(200)} == {200, 429}
    served.process.terminate()
    lines = [json.loads(line) for line in served.process.communicate()[1].splitlines()]
    assert {"event": "request", "route": "/v1/runs", "status": 202}.items() <= lines[0].items()
    assert "s3cret" not in str(lines)


def test_a_runs_own_looser_flags_are_not_a_requests_to_use(serve, agentkit, model):
    model.add("One.", "Two.", call("order"))
    writer = agentkit.json("run", "shop", "Go.", "--write", ".")["run"]
    unasked = agentkit.json("run", "shop", "Go.", "--mode", "autonomous")["run"]
    client = serve().client
    with pytest.raises(UsageError, match="extra_writable_dirs"):
        client.send(writer, "More.", fork=True)
    assert list(client.send(unasked, "More."))[-1].status == "parked"
