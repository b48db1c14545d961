"""Using a login as a run does, without the engine."""

import asyncio
import socket
import time
from contextlib import asynccontextmanager

import tomli_w
from mcp import Client

from agentkit.toolbox.mcp.oauth.account import Account
from agentkit.toolbox.mcp.oauth.login import Login
from agentkit.toolbox.mcp.transport import Remote
from tests.support.sessions import Plain, in_loop, setup_of


def configure(home, server, name="desk", secrets=None, **keys):
    """Make the server the only one in the user's own config, which needs no trust."""
    table = {"mcp_servers": {name: {**server.config, **keys}}, "secrets": secrets or {}}
    (home / "agentkit").mkdir(exist_ok=True)
    (home / "agentkit/agentkit.toml").write_text(tomli_w.dumps(table))


def account_of(project, name="desk"):
    setup = setup_of(Plain, project)
    return Account(name, setup.servers[name], setup.vault)


@in_loop
async def log_in(server, project, name="desk", scopes=()):
    attempt = Login(account_of(project, name), scopes)
    await attempt.discover()
    address = await attempt.start()
    await attempt.finish(await asyncio.to_thread(server.approve, address))


@asynccontextmanager
async def connected(project, name="desk"):
    account = account_of(project, name)
    remote = Remote(name, account.server, account.vault)
    try:
        async with Client(remote.streams()) as client:
            yield client
    except Exception as error:
        raise remote.explain(error) or error from None


@in_loop
async def whoami(project, name="desk"):
    async with connected(project, name) as client:
        return (await client.call_tool("whoami")).content[0].text


def pass_time(monkeypatch, seconds):
    """Put this process's clock forward."""
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + seconds)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
