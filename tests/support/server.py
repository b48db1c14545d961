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


def start_server(agentkit, args, token):
    if "--port" not in args:
        args = (*args, "--port", "0")
    process = agentkit.start("serve", *args)
    while "http" not in (line := process.stdout.readline()):
        assert line, process.stderr.read()
    url = line.split()[-1].rstrip("/")
    http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)
    return Served(process, url, http, Client(url))
