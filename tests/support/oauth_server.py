"""An MCP server that wants a token, and its authorization server, each on a loopback port.

The `mcp` library's own routes check clients, PKCE, redirects, scopes and tokens. It has no client
credentials grant, so that one is added here. Nobody is asked: every login is approved.
"""

import asyncio
import secrets
import socket
import threading
import time
from collections import Counter
from subprocess import PIPE

import httpx2
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizeError,
    ProviderTokenVerifier,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from mcp.types import ToolAnnotations
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from tests.support.command import wait_for

SCOPES = ["read", "write"]


class Provider:
    """What the authorization server remembers. Each refresh token works once."""

    def __init__(self):
        self.clients = {}
        self.codes = {}
        self.access = {}
        self.refresh = {}
        self.issued = []
        """Every token, in order."""
        self.grants = Counter()
        self.lifetime = 3600
        self.gives_refresh_tokens = True
        self.denial = None
        """If set, the person says no, and this is the reason given."""

    def issue(self, grant, client, scopes, resource):
        self.grants[grant] += 1
        fields = {"client_id": client.client_id, "scopes": scopes, "resource": resource}
        access = f"access-{secrets.token_hex(12)}"
        self.access[access] = AccessToken(token=access, **fields)
        self.issued.append(access)
        refresh = None
        if self.gives_refresh_tokens and grant != "client_credentials":
            refresh = f"refresh-{secrets.token_hex(12)}"
            self.refresh[refresh] = RefreshToken(token=refresh, **fields)
            self.issued.append(refresh)
        return OAuthToken(
            access_token=access,
            refresh_token=refresh,
            expires_in=self.lifetime,
            scope=" ".join(scopes),
        )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.denial:
            raise AuthorizeError("access_denied", self.denial)
        code = secrets.token_hex(20)
        self.codes[code] = AuthorizationCode(
            code=code,
            client_id=client.client_id,
            expires_at=time.time() + 300,
            scopes=params.scopes or [],
            **params.model_dump(exclude={"state", "scopes"}),
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, code):
        return self.issue("authorization_code", client, code.scopes, code.resource)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        return self.issue("refresh_token", client, scopes, refresh_token.resource)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        for tokens in (self.access, self.refresh):
            for known in list(tokens.values()):
                if known.client_id == token.client_id:
                    del tokens[known.token]


class Protected:
    """Both servers, as a context manager. The MCP server is at `url`, with `whoami` and `post`."""

    def __init__(self, *, transport="http", registers=True, revokes=True):
        self.provider = Provider()
        self.is_down = False
        """Whether the authorization server answers 503."""
        self.token_requests = 0
        self.gives_tokens = threading.Event()
        """While this is clear, requests for a token are held."""
        self.gives_tokens.set()
        self.required_scopes = ["read"]
        self.moved_to = None
        """If set, the MCP server redirects there."""
        self.seen = []
        """The Authorization header of each request to the MCP server."""
        self.posted = []

        self._sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        self.issuer, origin = (f"http://127.0.0.1:{s.getsockname()[1]}" for s in self._sockets)
        self.url = f"{origin}/{'sse' if transport == 'sse' else 'mcp'}"
        self.config = {"url": self.url, "transport": transport}
        settings = AuthSettings(
            issuer_url=self.issuer,
            resource_server_url=self.url,
            validate_token_resource=True,
            required_scopes=["read"],
        )
        routes = create_auth_routes(
            self.provider,
            settings.issuer_url,
            client_registration_options=ClientRegistrationOptions(enabled=registers),
            revocation_options=RevocationOptions(enabled=revokes),
        )
        self._authorization_app = Starlette(routes=routes)
        self._mcp_app = self._build_mcp_app(settings, transport)

    def __enter__(self):
        config = uvicorn.Config(
            self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=1, ws="none"
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=(self._sockets,), daemon=True)
        self._thread.start()
        wait_for(lambda: self._server.started)
        return self

    def __exit__(self, *_error):
        self.gives_tokens.set()
        self._server.should_exit = True
        self._thread.join()

    def register(self, client_id, secret=None, port=1):
        """Register a client by hand, as a service's own settings page would."""
        self.provider.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            token_endpoint_auth_method="client_secret_post" if secret else "none",
            redirect_uris=[f"http://localhost:{port}/callback"],
            scope=" ".join(SCOPES),
        )

    def expire(self):
        """End every access token. The refresh tokens still work."""
        self.provider.access.clear()

    def revoke(self):
        """End every token, as when a person withdraws a program's access."""
        self.provider.access.clear()
        self.provider.refresh.clear()

    def approve(self, address):
        """Open a login's address, and return the one that a browser would be sent to."""
        assert address.startswith(f"{self.issuer}/authorize?")
        return httpx2.get(address, trust_env=False).headers["Location"]

    def log_in(self, agentkit, name, *args, code=0, retype=str):
        """Run `agentkit login --no-browser` as a person would, and return its messages."""
        process = agentkit.start("login", name, "--no-browser", *args, stdin=PIPE)
        pasted = ""
        if address := process.stdout.readline().strip():
            pasted = f"{retype(self.approve(address))}\n"
        _out, messages = process.communicate(pasted, timeout=100)
        assert process.returncode == code, messages
        assert "Traceback" not in messages
        return messages

    def _build_mcp_app(self, settings, transport):
        verifier = ProviderTokenVerifier(self.provider)
        server = MCPServer("protected", auth=settings, token_verifier=verifier)

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        def whoami() -> str:
            token = get_access_token()
            return f"{token.token} may {' and '.join(sorted(token.scopes))}"

        @server.tool()
        def post(text: str) -> str:
            self.posted.append(text)
            return "posted"

        return server.sse_app() if transport == "sse" else server.streamable_http_app()

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            await self._mcp_app(scope, receive, send)
        elif self.issuer.endswith(f":{scope['server'][1]}"):
            await self._serve_authorization(scope, receive, send)
        else:
            app = self._refusal(Request(scope)) or self._mcp_app
            await app(scope, receive, send)

    def _refusal(self, request):
        header = request.headers.get("Authorization", "")
        self.seen.append(header)
        if self.moved_to:
            return RedirectResponse(self.moved_to)
        token = self.provider.access.get(header.removeprefix("Bearer "))
        missing = set(self.required_scopes).difference(token.scopes) if token else None
        if missing:
            challenge = f'Bearer error="insufficient_scope", scope="{" ".join(missing)}"'
            return Response(status_code=403, headers={"WWW-Authenticate": challenge})
        return None

    async def _serve_authorization(self, scope, receive, send):
        request = Request(scope, receive)
        body = await request.body()
        app = self._authorization_app
        if self.is_down:
            app = Response(status_code=503)
        elif scope["path"] == "/token":
            self.token_requests += 1
            await asyncio.to_thread(self.gives_tokens.wait)
            if await request.is_disconnected():
                return
            if b"grant_type=client_credentials" in body:
                app = await self._client_credentials(request)

        async def replay():
            return {"type": "http.request", "body": body}

        await app(scope, replay, send)

    async def _client_credentials(self, request):
        try:
            client = await ClientAuthenticator(self.provider).authenticate_request(request)
        except AuthenticationError as error:
            return JSONResponse({"error": "invalid_client", "error_description": str(error)}, 401)
        form = await request.form()
        scopes = form.get("scope", "read").split()
        token = self.provider.issue("client_credentials", client, scopes, form["resource"])
        return JSONResponse(token.model_dump(exclude_none=True))
