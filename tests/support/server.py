import os
from dataclasses import dataclass
from subprocess import Popen

import httpx2
import pytest

from agentkit.client import Client

TOKEN = "test-token"


@dataclass
class Served:
    process: Popen
    url: str
    http: httpx2.Client
    client: Client


@pytest.fixture
def serve(agentkit, model, monkeypatch):
    """Starts the real `agentkit serve` on a free port."""
    monkeypatch.setenv("AGENTKIT_TOKEN", TOKEN)

    def serve(*args):
        process = agentkit.start("serve", *(args if "--port" in args else (*args, "--port", "0")))
        while "http" not in (line := process.stdout.readline()):
            assert line, process.stderr.read()
        url = line.split()[-1].rstrip("/")
        headers = {"Authorization": f"Bearer {os.environ['AGENTKIT_TOKEN']}"}
        return Served(
            process, url, httpx2.Client(base_url=url, headers=headers, timeout=60), Client(url)
        )

    return serve
