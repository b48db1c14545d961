"""Reaching an MCP server at an address, over streamable HTTP or SSE."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from agentkit.errors import EngineError, LoginNeededError
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import McpServer


class Remote:
    """The way to one server that has an address."""

    def __init__(self, name: str, server: McpServer, vault: Vault) -> None:
        self._name = name
        self._server = server
        self._vault = vault

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        """Open the streams that a `Client` reads and writes."""
        server = self._server
        if server.transport == "sse":
            async with sse_client(
                str(server.url), server.headers, sse_read_timeout=86400
            ) as streams:
                yield streams
        else:
            timeout = httpx2.Timeout(server.start_timeout, read=None)
            async with (
                httpx2.AsyncClient(headers=server.headers, timeout=timeout) as http,
                streamable_http_client(str(server.url), http_client=http) as streams,
            ):
                yield streams

    def explain(self, error: BaseException) -> EngineError | None:
        """The fault in authorization that lies behind an error of the client, if there is one.

        It is a `LoginNeededError` if a person must act, and otherwise may pass by itself.
        Either way, the server did not carry the request out.
        """
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return LoginNeededError(
                f"The MCP server '{self._name}' needs a login. Run `agentkit login {self._name}`."
            )
        return None
