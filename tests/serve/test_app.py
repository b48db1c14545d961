"""`create_app` in a server of one's own, and other web clients."""

import re
import socket
import threading
from contextlib import asynccontextmanager, contextmanager

import httpx2
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from agentkit import UsageError
from agentkit.client import Client
from agentkit.runs import find_run
from agentkit.serve import create_app
from agentkit.testing import call, reply
from agentkit.testing.rehearsal import write_files
from tests.release.routes import MCP_GREETING
from tests.support.command import wait_for


@contextmanager
def running(app, listener):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=2))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        wait_for(lambda: server.started)
        yield
    finally:
        server.should_exit = True
        thread.join()
        listener.close()


def test_mounted_under_a_prefix_it_has_every_route_and_closes_with_its_host(model, project):
    gateway = create_app(project, token="mine")

    @asynccontextmanager
    async def lifespan(app):
        yield
        await gateway.aclose()

    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/agents"
    model.add("Hello.", reply("Never.", delay=100))
    with running(Starlette(routes=[Mount("/agents", gateway)], lifespan=lifespan), listener):
        client = Client(url, "mine")
        assert list(client.start("assistant", "Hi."))[-1].text == "Hello."
        with httpx2.Client(base_url=url) as http:
            page = http.get("/")
            script = re.search(r'src="\.(/[^"]+)"', page.text)[1]
            statuses = [http.get(path).status_code for path in ("/health", script, "/v1/runs")]
            assert (page.status_code, statuses) == (401, [200, 200, 401])
            assert "unsafe" not in page.headers["content-security-policy"]
            assert http.get(script.replace("main.js", "..%2Fpage.py")).status_code == 404
            headers = {
                "Authorization": "Bearer mine",
                "Accept": "application/json, text/event-stream",
            }
            servers = http.get("/openapi.json", headers=headers).json()["servers"]
            assert servers == [{"url": "/agents"}]
            assert http.post("/mcp", json=MCP_GREETING, headers=headers).status_code == 200
        client.send("last", "More.")
        wait_for(lambda: len(model.requests) == 2)
    run = find_run("last", project)
    assert (run.status, run.is_open) == ("interrupted", False)


def test_it_needs_a_token_even_on_a_unix_socket(project, tmp_path):
    with pytest.raises(UsageError, match="Nobody could call it"):
        create_app(project)
    listener = socket.create_server(str(tmp_path / "s"), family=socket.AF_UNIX)
    with running(create_app(project, token="mine"), listener):
        assert Client(f"unix:{tmp_path}/s", "mine").request("GET", "runs") == []
        with pytest.raises(UsageError, match="token"):
            Client(f"unix:{tmp_path}/s").request("GET", "runs")


def test_a_token_written_in_the_apps_source_is_scrubbed(model, project):
    write_files(project, {"app.py": 'create_app(".", token="long-and-random")'})
    model.add(call("Read", file_path="app.py"), "Done.")
    listener = socket.create_server(("127.0.0.1", 0))
    client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}", "long-and-random")
    with running(create_app(project, token="long-and-random"), listener):
        list(client.start("assistant", "Go."))
        write_files(find_run("last", project).folder, {"files/a.json": '["long-and-random"]'})
        copy = client.request("GET", "runs", "last", "file", path="files/a.json")
    assert copy == ["[secret:AGENTKIT_TOKEN]"]
    assert "[secret:AGENTKIT_TOKEN]" in model.sent
    assert "long-and-random" not in model.sent


def test_an_allowed_origin_may_call_it_and_still_needs_a_token(serve, agentkit):
    served = serve("--allow-origin", "HTTPS://Chat.test:443/")
    asking = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
    }
    for origin, is_allowed in (("https://chat.test", True), ("http://chat.test", False)):
        preflight = httpx2.options(f"{served.url}/v1/runs", headers={"origin": origin, **asking})
        answer = served.http.get("/v1/runs", headers={"origin": origin})
        for response in (preflight, answer):
            assert response.is_success == is_allowed
            assert (response.headers.get("access-control-allow-origin") == origin) == is_allowed
    address = served.url.replace("http", "ws") + "/v1/changes"
    protocols = ["agentkit", "bearer.test-token"]
    with connect(address, origin="https://chat.test", subprotocols=protocols) as changes:
        assert "change" in changes.recv()
    with pytest.raises(InvalidStatus):
        connect(address, origin="http://chat.test", subprotocols=protocols)
    tokenless = httpx2.get(f"{served.url}/v1/runs", headers={"origin": "https://chat.test"})
    assert tokenless.status_code == 401
    for wrong in ("*", "null", "chat.test", "https://chat.test/app"):
        assert "not an origin" in agentkit("serve", "--allow-origin", wrong, code=2).stderr


def test_serving_a_missing_agent_gives_the_same_advice_as_running_it(agentkit):
    served = agentkit("serve", "shoop", "--port", "0", code=2).stderr
    assert served == agentkit("run", "shoop", "Go.", code=2).stderr
