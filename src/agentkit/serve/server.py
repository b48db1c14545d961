"""Putting the routes together, and listening."""

import json
import logging
import os
import socket
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute

from agentkit.errors import UsageError
from agentkit.serve.api import RunApi
from agentkit.serve.completions import Completions
from agentkit.serve.guard import MAX_BODY_BYTES, Access, Guard, error_response
from agentkit.serve.mcp_server import mcp_server
from agentkit.serve.page import Page
from agentkit.serve.pool import SessionPool
from agentkit.serve.routing import describe_api


async def serve(pool: SessionPool, access: Access, sockets: Sequence[socket.socket]) -> None:
    api, page = RunApi(pool), Page()
    endpoints = [*api.endpoints(), *Completions(pool).endpoints()]
    mcp = StreamableHTTPSessionManager(mcp_server(pool), max_request_body_size=MAX_BODY_BYTES)
    routes = [
        *(endpoint.route() for endpoint in endpoints),
        WebSocketRoute("/v1/runs/{run}/events", api.socket),
        Route("/mcp", StreamableHTTPASGIApp(mcp)),
        Route("/openapi.json", lambda request: JSONResponse(describe_api(endpoints))),
        Route("/", lambda request: page.response()),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _no_route, Exception: _fault})
    config = uvicorn.Config(
        Guard(app, access, page),
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
        ws_max_size=2**16,
    )
    async with mcp.run():
        await _Server(config, pool).serve(list(sockets))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, pool: SessionPool) -> None:
        super().__init__(config)
        self._pool = pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._pool.close()  # First, so that each client hears how its turn ended.
        await super().shutdown(sockets)


def _no_route(request: object, error: Any) -> Response:
    return error_response(error.status_code, f"{error.detail}. See /openapi.json.")


def _fault(request: object, error: Exception) -> Response:
    return error_response(500, f"The server failed: {type(error).__name__}.")


def listen_on_tcp(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def listen_on_socket(path: Path) -> Iterator[socket.socket]:
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
            if stat.S_ISSOCK(path.lstat().st_mode) and probe.connect_ex(str(path)):
                path.unlink()  # A dead server's.
        usual = os.umask(0o177)
        try:
            listener.bind(str(path))
        except OSError as error:
            raise UsageError(f"Cannot listen on {path}: {error}. Try another --socket.") from None
        finally:
            os.umask(usual)
        listener.listen()
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def log_as_json() -> None:
    """One object a line on stderr. A library's message could hold anything, so is left out."""

    class Lines(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            fault = record.exc_info[0] if record.exc_info else None
            fields = getattr(record, "fields", None) or {"error": fault and fault.__name__}
            event = record.msg if record.name == "agentkit.serve" else record.name
            return json.dumps({"time": datetime.now(UTC).isoformat(), "event": event, **fields})

    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Lines())
    for name, level in (("agentkit.serve", logging.INFO), ("uvicorn.error", logging.ERROR)):
        logging.getLogger(name).addHandler(handler)
        logging.getLogger(name).setLevel(level)
