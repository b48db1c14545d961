"""Putting the routes together as one ASGI app."""

import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agentkit.errors import UsageError
from agentkit.serve.changes import Changes
from agentkit.serve.completions import Completions
from agentkit.serve.guard import Access, Guard, error_response
from agentkit.serve.mcp_http import McpOverHttp
from agentkit.serve.openapi import describe_api
from agentkit.serve.page import Page
from agentkit.serve.pool import SessionPool
from agentkit.serve.project_api import ProjectApi
from agentkit.serve.queues import Queues
from agentkit.serve.run_api import RunApi
from agentkit.serve.streams import Streams
from agentkit.tracing import environment as tracing

_EXPOSED_HEADERS = ("Mcp-Session-Id", "Retry-After", "X-Agentkit-Incomplete", "X-Should-Retry")


class App:
    """Every route, behind the guard."""

    def __init__(self, pool: SessionPool, access: Access) -> None:
        import agentkit.engine.client  # noqa: F401 (now, so that the first run does not stall all)

        self.pool = pool
        self._mcp = McpOverHttp(pool)
        page = Page()
        routed = Starlette(
            routes=[*_api_routes(pool), Route("/mcp", self._mcp), *page.routes()],
            exception_handlers={HTTPException: _no_route, Exception: _fault},
            lifespan=self._lifespan,
        )
        self._app: ASGIApp = Guard(_traced(routed, pool.workspace.env), access, page)
        if access.origins:
            self._app = CORSMiddleware(
                self._app,
                allow_origins=access.origins,
                allow_methods=["*"],
                allow_headers=["*"],
                expose_headers=_EXPOSED_HEADERS,
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    async def aclose(self) -> None:
        """Interrupt every turn, and leave each run resumable."""
        await self.pool.close()
        await self._mcp.close()

    @asynccontextmanager
    async def _lifespan(self, app: Starlette) -> AsyncIterator[None]:
        await self.pool.start_spares()
        yield
        await self.aclose()


def as_origins(addresses: Sequence[str]) -> list[str]:
    """Addresses as browsers give them in Origin. Raises `UsageError` for any that is no origin."""
    origins = []
    for address in addresses:
        origin = address.strip().lower().removesuffix("/")
        if not re.fullmatch(r"[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+", origin):
            raise UsageError(
                f"'{address}' is not an origin. Give a scheme and a host with no path or "
                "wildcard, such as https://chat.example.com."
            )
        origins.append(re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", origin))
    return origins


def _api_routes(pool: SessionPool) -> list[BaseRoute]:
    queues = Queues(pool.workspace)
    streams = Streams(pool, Changes(pool, queues))
    endpoints = [
        *ProjectApi(pool, queues).endpoints(),
        *RunApi(pool).endpoints(),
        *streams.endpoints(),
        *Completions(pool).endpoints(),
    ]

    def description(request: Request) -> Response:
        return JSONResponse(describe_api(endpoints, request.scope.get("root_path", "")))

    return [
        *(endpoint.route() for endpoint in endpoints),
        *streams.socket_routes(),
        Route("/openapi.json", description),
    ]


def _traced(app: ASGIApp, env: Mapping[str, str]) -> ASGIApp:
    """The app, with turns that continue their callers' traces if any traces are sent."""
    if not (tracing.is_wanted(env) and tracing.is_installed()):
        return app
    from agentkit.tracing.exporting import continuing_traces

    return continuing_traces(app)


def _no_route(request: object, error: Any) -> Response:
    return error_response(error.status_code, f"{error.detail}. See /openapi.json.")


def _fault(request: object, error: Exception) -> Response:
    return error_response(500, f"The server failed: {type(error).__name__}.")
