"""What every request passes first: where it comes from, its token, its rate and its size."""

import hmac
import ipaddress
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentkit.serve.bodies import RefusalError
from agentkit.serve.callers import SCOPE_KEY, Caller
from agentkit.serve.page import ASSETS, Page

MAX_BODY_BYTES = 32 * 2**20

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_log = logging.getLogger("agentkit.serve")


@dataclass(frozen=True)
class Access:
    """Who may call the server, and how often."""

    callers: Mapping[str, Caller] = field(repr=False)
    """By their tokens."""
    hosts: Sequence[str]
    """The names by which it may be reached, beside localhost and bare addresses."""
    origins: Sequence[str]
    """Those of the other web pages that may call it."""
    requests_a_second: float
    """For each caller."""
    has_private_socket: bool = False
    """Whether any Unix socket that it listens on is one that only its owner can open."""


def error_fields(status: int, message: str, code: str | None = None) -> dict[str, object]:
    """An error's body. On every route it has the shape of OpenAI's."""
    default = "invalid_request_error" if status < 500 else "server_error"
    kind = _ERROR_TYPES.get(status, default)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def error_response(status: int, message: str, code: str | None = None) -> Response:
    # Only a rate limit invites a retry. Otherwise a client's own retry would run a task twice.
    headers = {"Retry-After": "1"} if status == 429 else {"X-Should-Retry": "false"}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return JSONResponse(error_fields(status, message, code), status, headers)


class Guard:
    """ASGI middleware that admits or refuses each request, and logs it."""

    def __init__(self, app: ASGIApp, access: Access, page: Page) -> None:
        self._app = app
        self._access = access
        self._page = page
        self._hosts = {"localhost", *(name.lower() for name in access.hosts)}
        self._limits: dict[Caller, _RateLimit] = defaultdict(
            lambda: _RateLimit(access.requests_a_second)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        began = time.monotonic()
        status = 101  # A WebSocket's messages carry no status.

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Cache-Control", "no-store")
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        try:
            self._admit(scope)
        except RefusalError as refusal:
            await self._refuse(refusal, scope, receive, send_noting_status)
        else:
            await self._app(scope, _capped(receive), send_noting_status)
        _log_request(scope, status, seconds=time.monotonic() - began)

    def _admit(self, scope: Scope) -> None:
        """Raise `RefusalError` unless the request passes every check."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        origin = headers.get("origin")
        origins = (f"http://{host}", f"https://{host}", *self._access.origins)
        if origin is not None and origin not in origins:
            raise RefusalError(403, "That Origin may not call this server. See --allow-origin.")
        if self._access.has_private_socket and _is_unix_socket(scope):
            caller = Caller()
        elif not self._is_allowed_host(host):
            raise RefusalError(403, "That Host is not this server's. See --allow-host.")
        elif _path(scope) == "/health" or _path(scope).startswith(ASSETS):
            return
        else:
            caller = self._authenticate(headers, scope.get("subprotocols", ()))
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise RefusalError(413, "A request can be at most 32 MiB.")
        self._limits[caller].count()
        scope[SCOPE_KEY] = caller

    def _is_allowed_host(self, host: str) -> bool:
        """Whether a Host header is an allowed name or a bare IP address.

        This stops DNS rebinding: a name that an attacker owns can be pointed at loopback, and a
        bare address cannot.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in self._hosts:
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True

    def _authenticate(self, headers: Headers, subprotocols: Sequence[str]) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = []
        if scheme.lower() == "bearer":
            offered.append(token)
        # A browser can give a WebSocket the token only as a subprotocol, where / and = are escaped.
        offered += [unquote(name.removeprefix("bearer.")) for name in subprotocols]
        for candidate in offered:
            for known, caller in self._access.callers.items():
                if hmac.compare_digest(candidate.encode(), known.encode()):
                    return caller
        raise RefusalError(401, "Send the server's token, as `Authorization: Bearer TOKEN`.")

    async def _refuse(
        self, refusal: RefusalError, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif refusal.status == 401 and _path(scope) == "/":
            # A browser cannot send a token as it navigates. This page has no data, and asks.
            await self._page.response(401)(scope, receive, send)
        else:
            await error_response(refusal.status, str(refusal))(scope, receive, send)


class _RateLimit:
    """A bucket that holds one second's worth of requests, and refills steadily."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._allowance = rate
        self._counted_at = time.monotonic()

    def count(self) -> None:
        now = time.monotonic()
        refill = (now - self._counted_at) * self._rate
        self._allowance = min(self._rate, self._allowance + refill)
        self._counted_at = now
        if self._allowance < 1:
            raise RefusalError(429, f"More than {self._rate:g} requests a second. Slow down.")
        self._allowance -= 1


def _path(scope: Scope) -> str:
    """The request's path, less the prefix under which the app is mounted."""
    path: str = scope["path"]
    prefix = scope.get("root_path", "")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def _is_unix_socket(scope: Scope) -> bool:
    """The Unix socket is the one server address with no port."""
    address = scope.get("server")
    if not address:
        return False
    return address[1] is None


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    # Only the route's pattern is logged, since anything that a caller wrote could be a secret.
    route = getattr(scope.get("route"), "path", None)
    fields = {
        "method": scope.get("method"),
        "route": route,
        "status": status,
        "ms": round(seconds * 1000),
    }
    _log.info("request", extra={"fields": fields})


def _capped(receive: Receive) -> Receive:
    """Wrap `receive` to enforce the size limit on a body that does not state its length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise RefusalError(413, "A request can be at most 32 MiB.")
        return message

    return counting
