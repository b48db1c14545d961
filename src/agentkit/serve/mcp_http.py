"""MCP over HTTP. Each token has a server of its own, so none can use another's session."""

import asyncio

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from agentkit.serve.callers import SCOPE_KEY, Caller
from agentkit.serve.guard import MAX_BODY_BYTES
from agentkit.serve.mcp_server import mcp_server
from agentkit.serve.pool import SessionPool


class McpOverHttp:
    """The ASGI app at /mcp. A server starts on first use, since a mounted app has no start-up."""

    def __init__(self, pool: SessionPool) -> None:
        self._pool = pool
        self._managers: dict[Caller, asyncio.Future[StreamableHTTPSessionManager]] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._closing = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = scope[SCOPE_KEY]
        if caller not in self._managers:
            self._managers[caller] = asyncio.get_running_loop().create_future()
            self._tasks.append(asyncio.create_task(self._keep_running(caller)))
        manager = await asyncio.shield(self._managers[caller])
        await manager.handle_request(scope, receive, send)

    async def close(self) -> None:
        self._closing.set()
        await asyncio.gather(*self._tasks)

    async def _keep_running(self, caller: Caller) -> None:
        server = mcp_server(self._pool, caller)
        manager = StreamableHTTPSessionManager(server, max_request_body_size=MAX_BODY_BYTES)
        async with manager.run():
            self._managers[caller].set_result(manager)
            await self._closing.wait()
