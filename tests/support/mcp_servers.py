"""The tests' MCP servers, as the config names them."""

import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

from agentkit.toolbox.mcp.connection import Connection
from tests.support.command import REPO, wait_for
from tests.support.sessions import Plain, setup_of

ATLAS = {"command": sys.executable, "args": [str(REPO / "tests/support/atlas_server.py")]}
READ = {"readOnlyHint": True}


def bare(folder, **offer):
    """A server that offers exactly this."""
    file = folder / f"offer-{len(list(folder.glob('offer-*')))}.json"
    file.write_text(json.dumps(offer))
    program = REPO / "tests/support/bare_mcp_server.py"
    return {"command": sys.executable, "args": [str(program), str(file)]}


def listed(name, annotations=READ, **schema):
    """A tool, as a server lists it."""
    tool = {"name": name, "inputSchema": {"type": "object", **schema}}
    return {**tool, "annotations": annotations} if annotations is not None else tool


async def nobody(question):
    return None


@asynccontextmanager
async def connected(project, server, ask=nobody):
    """A connection to a server that is named `s`, with no session."""
    setup = setup_of(Plain, project, mcp_servers={"s": server})
    connection = Connection("s", setup.servers["s"], setup.files, setup.vault, ask)
    try:
        await connection.connect()
        yield connection
    finally:
        await connection.close()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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
