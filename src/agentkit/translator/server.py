"""Listening on loopback for one engine's requests."""

import asyncio
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agentkit.messages_api import KEY_HEADER
from agentkit.project.secrets.provider import OwnServer
from agentkit.translator.chat import ChatUpstream
from agentkit.translator.relay import RelayUpstream
from agentkit.translator.trimming import trimmed
from agentkit.translator.upstream import UpstreamError, estimated_tokens

_CLOSING_SECONDS = 2


class Translator:
    """Serves the Messages API to whoever has `key`, which only one engine is given."""

    def __init__(self, server: OwnServer) -> None:
        self.key = secrets.token_urlsafe(32)
        self.last_error: UpstreamError | None = None
        """The latest refusal from the model's server. The engine does not repeat every one."""
        upstream_type = ChatUpstream if server.protocol == "openai" else RelayUpstream
        self._upstream = upstream_type(server)
        self.final_tokens = self._upstream.final_tokens
        routes = [
            Route("/v1/messages", self._messages, methods=["POST"]),
            Route("/v1/messages/count_tokens", self._count_tokens, methods=["POST"]),
        ]
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._server = _EmbeddedServer(Starlette(routes=routes))
        self._serving = asyncio.create_task(self._server.serve([self._listener]))

    async def close(self) -> None:
        self._server.closing.set()
        await self._serving
        self._listener.close()
        await self._upstream.close()

    async def _messages(self, request: Request) -> Response:
        if not self._is_from_engine(request):
            return _not_the_engine()
        try:
            body = await request.json()
        except ClientDisconnect:
            return Response()
        answering = asyncio.create_task(self._upstream.answer(trimmed(body), request))
        # An engine that is interrupted hangs up, and the model should stop too.
        hanging_up = asyncio.ensure_future(request.receive())
        await asyncio.wait([answering, hanging_up], return_when="FIRST_COMPLETED")
        hanging_up.cancel()
        if answering.cancel():
            await asyncio.wait([answering])
            return Response()
        try:
            return answering.result()
        except UpstreamError as error:
            self.last_error = error
            return error.as_response()

    async def _count_tokens(self, request: Request) -> Response:
        if not self._is_from_engine(request):
            return _not_the_engine()
        return JSONResponse({"input_tokens": estimated_tokens(await request.json())})

    def _is_from_engine(self, request: Request) -> bool:
        given = request.headers.get(KEY_HEADER, "")
        return secrets.compare_digest(given.encode(), self.key.encode())


def _not_the_engine() -> Response:
    return UpstreamError(401, "Only its own run can use this address.").as_response()


class _EmbeddedServer(uvicorn.Server):
    """A server that leaves signals and logging to its host, and closes without polling."""

    def __init__(self, app: Starlette) -> None:
        config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            # Longer than the engine keeps a connection, so that it never reuses a closed one.
            timeout_keep_alive=3600,
        )
        super().__init__(config)
        self.closing = asyncio.Event()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield

    async def main_loop(self) -> None:
        await self.closing.wait()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=_CLOSING_SECONDS)
