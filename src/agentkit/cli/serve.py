"""agentkit serve"""

import asyncio
import os
import secrets
import signal
import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agentkit.cli.completion import agent_names
from agentkit.cli.options import ProjectDir
from agentkit.project.files.workspace import Workspace

_PORT = 8765


def serve(
    agents: Annotated[
        list[str] | None, Argument(help="By default, every one.", autocompletion=agent_names)
    ] = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(
            metavar="N", min=0, max=65535, help=f"By default {_PORT}, unless you give --socket."
        ),
    ] = None,
    socket: Annotated[
        Path | None, Option(metavar="PATH", help="A Unix socket, for its owner only.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name that clients may use.")
    ] = None,
    allow_origin: Annotated[
        list[str] | None, Option(metavar="ORIGIN", help="Another web page that may call it.")
    ] = None,
    max_live: Annotated[
        int, Option(metavar="N", min=1, help="How many runs may work at once.")
    ] = 32,
    idle: Annotated[
        float, Option(metavar="SECONDS", min=0.1, help="How long an idle run keeps its engine.")
    ] = 120,
    rate: Annotated[float, Option(min=1, help="Requests a second, for each token.")] = 500,
    spares: Annotated[
        int, Option(metavar="N", min=0, max=32, help="Engines to start before they are needed.")
    ] = 3,
    project: ProjectDir = None,
) -> None:
    """Serve agents over HTTP: a run API, OpenAI's chat completions, MCP, and a web page."""
    from agentkit.serve import server  # These load the SDK's own dependencies, which help need not.
    from agentkit.serve.app import App, as_origins
    from agentkit.serve.callers import callers_by_token, with_owners_token
    from agentkit.serve.guard import Access
    from agentkit.serve.pool import SessionPool

    given_token = os.environ.get("AGENTKIT_TOKEN", "").strip()
    token = given_token or secrets.token_urlsafe(32)
    with ExitStack() as stack:
        out = sys.stdout
        stack.enter_context(redirect_stdout(sys.stderr))
        workspace = with_owners_token(Workspace.find(project), token)
        access = Access(
            callers_by_token(workspace),
            hosts=[host, *(allow_host or ())],
            origins=as_origins(allow_origin or ()),
            requests_a_second=rate,
            has_private_socket=True,
        )
        pool = SessionPool(
            workspace, agents or (), max_live=max_live, idle_seconds=idle, spares=spares
        )
        app = App(pool, access)
        listeners = []
        if socket:
            listeners.append(stack.enter_context(server.listen_on_socket(socket)))
            print(f"Serving at unix:{socket}", file=out, flush=True)
        elif port is None:
            port = _PORT
        if port is not None:
            listener = stack.enter_context(server.listen_on_tcp(host, port))
            listeners.append(listener)
            url = _url(host, port=listener.getsockname()[1])
            if not given_token:
                url += f"#token={token}"
            print(f"Serving at {url}", file=out, flush=True)
        server.log_as_json()
        # uvicorn raises the signal again once it has stopped, and the socket is yet to be removed.
        signal.signal(signal.SIGTERM, lambda number, frame: None)
        asyncio.run(server.serve(app, listeners))


def _url(host: str, port: int) -> str:
    if ":" in host:  # IPv6
        host = f"[{host}]"
    return f"http://{host}:{port}/"
