"""The client that `@modelcontextprotocol/conformance` starts: agentkit, and a person at it.

It connects and calls every tool. When agentkit says to run `agentkit login`, it runs that command.
"""

import asyncio
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import httpx2
import tomli_w

from agentkit import Answer
from agentkit.errors import LoginNeededError
from agentkit.toolbox.mcp.connection import Connection
from tests.support.command import PROGRAM
from tests.support.sessions import Plain, setup_of

MAX_LOGINS = 2
# The suite expects this address as the id of a client that has published its own metadata.
METADATA_DOCUMENT = "https://conformance-test.local/client-metadata.json"


def oauth_table(scenario, given, url):
    """What a person would write in the config, from what the scenario tells them."""
    if scenario == "auth/basic-cimd":
        return {"client_id": METADATA_DOCUMENT}
    if "client_id" not in given:
        return {}
    table = {"client_id": given["client_id"], "issuer": issuer_of(url)}
    if "private_key_pem" in given:
        table["private_key"] = given["private_key_pem"]
        table["algorithm"] = given["signing_algorithm"]
    else:
        table["client_secret"] = given["client_secret"]
    if scenario.startswith("auth/client-credentials"):
        table["grant"] = "client_credentials"
    return table


def issuer_of(url):
    """A person knows where they registered their client. The suite does not say, so look it up."""
    address = httpx2.URL(url)
    metadata = address.copy_with(path=f"/.well-known/oauth-protected-resource{address.path}")
    return httpx2.get(metadata).json()["authorization_servers"][0]


def log_in(advice, project):
    """Run the command in agentkit's message, and open the address that it prints."""
    _agentkit, *args = shlex.split(re.search(r"`(agentkit login .*?)`", advice)[1])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*PROGRAM, *args, "--no-browser"], cwd=project, **pipes) as login:
        if address := login.stdout.readline().strip():
            login.communicate(httpx2.get(address).headers["Location"])
    if login.returncode:
        sys.exit(login.returncode)


async def accept_the_defaults(question):
    return Answer("yes" if question.kind == "approval" else "")


async def call(tool, client):
    arguments = dict.fromkeys(tool.input_schema.get("required", ()), 2)
    return await client.call_tool(tool.name, arguments)


async def call_every_tool(project):
    setup = setup_of(Plain, project)
    server = setup.servers["suite"]
    connection = Connection("suite", server, setup.files, setup.vault, accept_the_defaults)
    try:
        await connection.connect()
        for tool in connection.offer.tools.entries:
            await connection.request(partial(call, tool))
    finally:
        await connection.close()


def main(url, folder):
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    server = {"url": url, "oauth": oauth_table(scenario, given, url)}
    home = folder / "home"
    home.mkdir()
    (home / "agentkit.toml").write_text(tomli_w.dumps({"mcp_servers": {"suite": server}}))
    os.environ["AGENTKIT_HOME"] = str(home)
    project = folder / "project"
    project.mkdir()

    for _ in range(MAX_LOGINS):
        try:
            return asyncio.run(call_every_tool(project))
        except LoginNeededError as error:
            log_in(str(error), project)
    return asyncio.run(call_every_tool(project))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[-1], Path(temporary))
