"""What every request passes first: where it comes from, its token, its rate and its size."""

import hmac
import ipaddress
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentkit.serve.bodies import RefusalError
from agentkit.serve.page import Page

MAX_BODY_BYTES = 32 * 2**20

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_log = logging.getLogger("agentkit.serve")


@dataclass(frozen=True)
class Access:
    """Who may call the server, and how often."""

    token: str
    hosts: Sequence[str]
    """The names by which it may be reached, beside localhost and bare addresses."""
    requests_a_second: float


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
        self._allowance = access.requests_a_second
        """How many requests could be admitted at `_counted_at`."""
        self._counted_at = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        began = time.monotonic()
        status = 101  # A WebSocket's messages carry no status.

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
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
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise RefusalError(403, "Pages from other origins may not call this server.")
        if not _is_unix_socket(scope):  # Only its owner can open that, so it needs no token.
            if not self._is_allowed_host(host):
                raise RefusalError(403, "That Host is not this server's. See --allow-host.")
            if scope["path"] == "/health":
                return
            self._authenticate(headers, scope.get("subprotocols", ()))
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise RefusalError(413, "A request can be at most 32 MiB.")
        self._limit_rate()

    def _is_allowed_host(self, host: str) -> bool:
        """Whether a Host header is an allowed name or a bare IP address.

        This stops DNS rebinding: a name that an attacker owns can be pointed at loopback, and a
        bare address cannot.
        """
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name not in ("localhost", *self._access.hosts):
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True

    def _authenticate(self, headers: Headers, subprotocols: Sequence[str]) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = []
        if scheme.lower() == "bearer":
            offered.append(token)
        # A browser can give a WebSocket the token only as a subprotocol.
        offered += [name.removeprefix("bearer.") for name in subprotocols]
        for candidate in offered:
            if hmac.compare_digest(candidate.encode(), self._access.token.encode()):
                return
        raise RefusalError(401, "Send the server's token, as `Authorization: Bearer TOKEN`.")

    def _limit_rate(self) -> None:
        """Count the request against a token bucket that holds one second's worth."""
        rate = self._access.requests_a_second
        now = time.monotonic()
        refill = (now - self._counted_at) * rate
        self._allowance = min(rate, self._allowance + refill)
        self._counted_at = now
        if self._allowance < 1:
            raise RefusalError(429, f"More than {rate:g} requests a second. Slow down.")
        self._allowance -= 1

    async def _refuse(
        self, refusal: RefusalError, scope: Scope, receive: Receive, send: Send
    ) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif refusal.status == 401 and scope["path"] == "/":
            # A browser cannot send a token as it navigates. This page has no data, and asks.
            await self._page.response(401)(scope, receive, send)
        else:
            await error_response(refusal.status, str(refusal))(scope, receive, send)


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
