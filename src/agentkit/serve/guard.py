"""What every request passes first: where it comes from, its token, its rate and its size."""

import hmac
import ipaddress
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agentkit.serve.bodies import RefusalError
from agentkit.serve.page import Page

MAX_BODY_BYTES = 32 * 2**20

_KINDS = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_log = logging.getLogger("agentkit.serve")


@dataclass(frozen=True)
class Access:
    token: str
    hosts: Sequence[str]
    """The names by which it may be reached, beside localhost and bare addresses."""
    requests_a_second: float


def error_fields(status: int, message: str, code: str | None = None) -> dict[str, object]:
    """Errors on every route have the shape of OpenAI's."""
    kind = _KINDS.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def error_response(status: int, message: str, code: str | None = None) -> Response:
    # A client that sent a task again by itself would have it done twice.
    headers = {"Retry-After": "1"} if status == 429 else {"X-Should-Retry": "false"}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return JSONResponse(error_fields(status, message, code), status, headers)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, page: Page) -> None:
        self._app, self._access, self._page = app, access, page
        self._allowance, self._counted = access.requests_a_second, time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        began, status = time.monotonic(), 101

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            self._admit(scope)
        except RefusalError as refusal:
            await self._refuse(refusal, scope, receive, noting)
        else:
            await self._app(scope, _capped(receive), noting)
        # Only the route's pattern is logged: nothing that a caller wrote can then be a secret.
        route = getattr(scope.get("route"), "path", None)
        milliseconds = round((time.monotonic() - began) * 1000)
        fields = {
            "method": scope.get("method"),
            "route": route,
            "status": status,
            "ms": milliseconds,
        }
        _log.info("request", extra={"fields": fields})
        return None

    def _admit(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise RefusalError(403, "Pages from other origins may not call this server.")
        # Only its owner can open the Unix socket, which is the one address with no port.
        if (scope.get("server") or ("", 0))[1] is not None:
            if not self._is_ours(host):
                raise RefusalError(403, "That Host is not this server's. See --allow-host.")
            if scope["path"] == "/health":
                return
            self._authenticate(headers, scope.get("subprotocols", ()))
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise RefusalError(413, "A request can be at most 32 MiB.")
        self._count()

    def _is_ours(self, host: str) -> bool:
        """A name that an attacker owns can be pointed at loopback. A bare address cannot."""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name in ("localhost", *self._access.hosts) or bool(ipaddress.ip_address(name))
        return False

    def _authenticate(self, headers: Headers, subprotocols: Sequence[str]) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = [token] if scheme.lower() == "bearer" else []
        offered += [name.removeprefix("bearer.") for name in subprotocols]  # A browser's only way.
        if not any(hmac.compare_digest(t.encode(), self._access.token.encode()) for t in offered):
            raise RefusalError(401, "Send the server's token, as `Authorization: Bearer TOKEN`.")

    def _count(self) -> None:
        rate, now = self._access.requests_a_second, time.monotonic()
        self._allowance = min(rate, self._allowance + (now - self._counted) * rate)
        self._counted = now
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


def _capped(receive: Receive) -> Receive:
    """For a body that does not state its length."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise RefusalError(413, "A request can be at most 32 MiB.")
        return message

    return counting
