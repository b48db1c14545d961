"""Reaching an MCP server at an address, over streamable HTTP or SSE."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from agentkit.errors import EngineError
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import McpServer
from agentkit.toolbox.mcp.oauth.account import Account
from agentkit.toolbox.mcp.oauth.faults import request_fault


class Remote:
    """The way to one server that has an address, with the user's login if there is one."""

    def __init__(self, name: str, server: McpServer, vault: Vault) -> None:
        self._server = server
        self._account = Account(name, server, vault)

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[Any]:
        """Open the streams that a `Client` reads and writes."""
        url = self._account.url
        if self._server.transport == "sse":
            async with sse_client(url, httpx_client_factory=self._http_client) as streams:
                yield streams
        else:
            async with (
                self._http_client() as http,
                streamable_http_client(url, http_client=http) as streams,
            ):
                yield streams

    def explain(self, error: BaseException) -> EngineError | None:
        """The fault in authorization that lies behind an error of the client, if there is one.

        It is a `LoginNeededError` if a person must act, and otherwise may pass by itself.
        Either way, the server did not carry the request out.
        """
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OAuthError):
            return request_fault(error, self._account)
        return None

    def _http_client(self, *_given: object, **_defaults: object) -> httpx2.AsyncClient:
        """A client that authorizes each request. The SSE transport passes defaults of its own."""
        server = self._server
        options: dict[str, Any] = {}
        if self._account.own_credentials:
            options["event_hooks"] = {"response": [self._raise_if_rejected]}
        else:
            options["auth"] = self._account.auth()
        timeout = httpx2.Timeout(server.start_timeout, read=None)
        return httpx2.AsyncClient(headers=server.headers, timeout=timeout, **options)

    async def _raise_if_rejected(self, response: httpx2.Response) -> None:
        if Challenge.from_response(response, self._account.url):
            raise AuthorizationRequiredError
