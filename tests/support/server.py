"""The real `agentkit serve`, on a free port."""

from dataclasses import dataclass
from subprocess import Popen

import httpx2

from agentkit.client import Client

TOKEN = "test-token"


@dataclass
class Served:
    process: Popen
    url: str
    http: httpx2.Client
    client: Client


def start_server(agentkit, args, token, env=None):
    if "--port" not in args:
        args = (*args, "--port", "0")
    if "--spares" not in args:  # Most tests would never take them.
        args = (*args, "--spares", "0")
    process = agentkit.start("serve", *args, env=env)
    while "http" not in (line := process.stdout.readline()):
        assert line, process.stderr.read()
    url = line.split()[-1].rstrip("/")
    http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)
    return Served(process, url, http, Client(url))


def write_tokens(project, monkeypatch, **tokens):
    """Add trusted tokens to the config. The secret of each is `secret-of-NAME`."""
    with (project / "agentkit.toml").open("a") as config:
        for name, keys in tokens.items():
            monkeypatch.setenv(f"TOKEN_{name}", f"secret-of-{name}")
            config.write(f'\n[tokens.{name}]\nsecret = {{ env = "TOKEN_{name}" }}\n{keys}\n')
    monkeypatch.setenv("AGENTKIT_TRUST", "1")


def as_token(name):
    return {"Authorization": f"Bearer secret-of-{name}"}
