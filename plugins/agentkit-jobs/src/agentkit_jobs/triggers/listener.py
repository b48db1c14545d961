"""The HTTP server that takes webhooks. It has one route, so it can face the internet alone."""

import asyncio
import socket
import threading

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from agentkit import AgentkitError, UsageError
from agentkit_jobs.context import WorkerContext
from agentkit_jobs.database import UNREACHABLE
from agentkit_jobs.triggers import store, webhooks
from agentkit_jobs.triggers.signatures import BadSignatureError

MAX_BODY_BYTES = 2**20

_BODY_SECONDS = 30
_MAX_CONNECTIONS = 200


def start_listening(context: WorkerContext, address: str) -> None:
    """Serve `POST /hooks/NAME` at `[HOST:]PORT`, in a thread, for as long as the process lasts."""
    listener = _bind(address)
    app = Starlette(routes=[Route("/hooks/{name}", _Handler(context).post, methods=["POST"])])
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
    )
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    host, port = listener.getsockname()[:2]
    shown_host = f"[{host}]" if ":" in host else host
    context.log.info("Taking webhooks at http://%s:%s/hooks/NAME", shown_host, port)


def _bind(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not (port.isdecimal() and int(port) <= 65535):
        raise UsageError("--listen takes a port or HOST:PORT, such as 8766 or 0.0.0.0:8766.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, int(port)), family=family)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error}.") from None


class _Handler:
    """Answers each delivery with what became of it. A 429 or a 503 asks for it again later."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context

    async def post(self, request: Request) -> Response:
        try:
            body = await asyncio.wait_for(_read(request), _BODY_SECONDS)
        except (TimeoutError, ClientDisconnect):
            return _refusal(408, "The body did not arrive.")
        if body is None:
            return _refusal(413, "A webhook's body can be at most 1 MiB.")
        name = request.path_params["name"]
        try:
            return await run_in_threadpool(self._deliver, name, body, dict(request.headers))
        except UNREACHABLE:
            return _refusal(503, "The jobs database is out of reach.")

    def _deliver(self, name: str, body: bytes, headers: dict[str, str]) -> Response:
        context = self._context
        try:
            job, is_new = webhooks.receive(context.database, context.project, name, body, headers)
        except webhooks.NoSuchWebhookError:
            return _refusal(404, "There is no such webhook.")
        except BadSignatureError as error:
            return _refusal(401, f"The signature does not hold. {error}")
        except store.TooManyJobsError as error:
            self._note(name, f"A delivery was turned away. {error}")
            return _refusal(429, str(error))
        except AgentkitError as error:  # Its words are for the operator, and not for a stranger.
            self._note(name, f"A delivery was turned away. {error}")
            return _refusal(503, "This worker cannot start that job. See its log.")
        if is_new:
            context.log.info("%s queued by the trigger %s", job, name)
        return JSONResponse({"job": job}, 202 if is_new else 200)

    def _note(self, name: str, problem: str) -> None:
        self._context.log.warning("The trigger %s: %s", name, problem)
        store.set_problem(self._context.database, name, problem)


async def _read(request: Request) -> bytes | None:
    """The body, or None as soon as it proves too large."""
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        return None
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _refusal(status: int, message: str) -> Response:
    headers = {"Retry-After": "60"} if status in (429, 503) else None
    return JSONResponse({"error": message}, status, headers)
