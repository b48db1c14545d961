"""Running the app as `agentkit serve` does: listening, logging and stopping."""

import json
import logging
import os
import socket
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import uvicorn

from agentkit.errors import UsageError
from agentkit.serve.app import App
from agentkit.serve.pool import SessionPool


async def serve(app: App, sockets: Sequence[socket.socket]) -> None:
    """Serve on the listening `sockets`, until a signal stops the server."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
        ws_max_size=2**16,
    )
    try:
        await app.pool.start_spares()
        await _Server(config, app.pool).serve(list(sockets))
    finally:
        await app.aclose()


class _Server(uvicorn.Server):
    """A uvicorn server that closes the session pool when it shuts down."""

    def __init__(self, config: uvicorn.Config, pool: SessionPool) -> None:
        super().__init__(config)
        self._pool = pool

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._pool.close()  # First, so that each client hears how its turn ended.
        await super().shutdown(sockets)


def listen_on_tcp(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UsageError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def listen_on_socket(path: Path) -> Iterator[socket.socket]:
    """Listen on a Unix socket that only its owner can open, and remove it afterwards."""
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        _remove_stale_socket(path)
        previous_umask = os.umask(0o177)
        try:
            listener.bind(str(path))
        except OSError as error:
            raise UsageError(f"Cannot listen on {path}: {error}. Try another --socket.") from None
        finally:
            os.umask(previous_umask)
        listener.listen()
        try:
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _remove_stale_socket(path: Path) -> None:
    """Remove the socket that a dead server left, which refuses connections."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        is_socket = stat.S_ISSOCK(path.lstat().st_mode)
        if is_socket and probe.connect_ex(str(path)) != 0:
            path.unlink()


def log_as_json() -> None:
    """Log to stderr, one JSON object a line."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    for name, level in (("agentkit.serve", logging.INFO), ("uvicorn.error", logging.ERROR)):
        logger = logging.getLogger(name)
        logger.addHandler(handler)
        logger.setLevel(level)


class _JsonFormatter(logging.Formatter):
    """Formats a record as JSON. A library's message could hold anything, so it is left out."""

    def format(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "fields", None) or {"error": _exception_name(record)}
        event = record.msg if record.name == "agentkit.serve" else record.name
        return json.dumps({"time": datetime.now(UTC).isoformat(), "event": event, **fields})


def _exception_name(record: logging.LogRecord) -> str | None:
    if record.exc_info and record.exc_info[0]:
        return record.exc_info[0].__name__
    return None
