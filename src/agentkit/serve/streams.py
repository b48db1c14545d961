"""The routes that stay open. Each speaks server-sent events, or WebSocket at the same path."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from starlette.requests import HTTPConnection, Request
from starlette.responses import StreamingResponse
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from agentkit.errors import AgentkitError
from agentkit.serve.callers import caller_of
from agentkit.serve.changes import Changes
from agentkit.serve.following import Logged
from agentkit.serve.pool import SessionPool
from agentkit.serve.queries import last_event_id
from agentkit.serve.routing import Endpoint

Batches = AsyncIterator[list[Logged]]

_EVENTS = "/v1/runs/{run}/events"
_CHANGES = "/v1/changes"
# The second stops nginx from holding events back.
_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class Streams:
    """A run's events, and the project's changes. Docstrings are in the OpenAPI description."""

    def __init__(self, pool: SessionPool, changes: Changes) -> None:
        self._pool = pool
        self._changes = changes

    def endpoints(self) -> list[Endpoint]:
        stream = "text/event-stream"
        return [
            Endpoint("GET", _EVENTS, "read", self.events, stream, query=("after",)),
            Endpoint("GET", _CHANGES, "read", self.changes, stream),
        ]

    def socket_routes(self) -> list[WebSocketRoute]:
        return [
            _socket_route(_EVENTS, self._events_for),
            _socket_route(_CHANGES, lambda socket: self._changes.follow()),
        ]

    async def events(self, request: Request) -> StreamingResponse:
        """A run's events, whichever process holds it, from `after` or Last-Event-ID.

        A WebSocket here gives the same.
        """
        return _server_sent(self._events_for(request))

    async def changes(self, request: Request) -> StreamingResponse:
        """An event `change` at once, and whenever a run, a question or a job has changed.

        A WebSocket here gives the same.
        """
        return _server_sent(self._changes.follow())

    def _events_for(self, request: HTTPConnection) -> Batches:
        run = self._pool.find(request.path_params["run"], caller_of(request))
        return self._pool.followers.follow(run, last_event_id(request))


def _server_sent(batches: Batches) -> StreamingResponse:
    async def chunks() -> AsyncIterator[str]:
        async for batch in batches:
            lines = [f"id: {id}\ndata: {event}\n\n" for id, event in batch]
            yield "".join(lines) or ":\n\n"  # A comment keeps the connection alive.

    return StreamingResponse(chunks(), headers=_HEADERS, media_type="text/event-stream")


def _socket_route(path: str, follow: Callable[[WebSocket], Batches]) -> WebSocketRoute:
    async def serve(socket: WebSocket) -> None:
        try:
            caller_of(socket).require("read")
            batches = follow(socket)
        except AgentkitError:
            await socket.close()
            return
        subprotocol = "agentkit" if "agentkit" in socket.scope["subprotocols"] else None
        await socket.accept(subprotocol)
        forwarding = asyncio.create_task(_forward(batches, socket))
        try:
            while (await socket.receive())["type"] != "websocket.disconnect":
                pass
        finally:
            forwarding.cancel()

    return WebSocketRoute(path, serve)


async def _forward(batches: Batches, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect):
        async for batch in batches:
            for id, event in batch:
                await socket.send_text(f'{{"id": {id}, "event": {event}}}')
        await socket.close()
