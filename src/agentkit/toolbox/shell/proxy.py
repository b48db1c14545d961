"""The sandbox's only way out: an HTTP proxy that reaches the listed domains."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from agentkit.spec.settings import in_domains


@asynccontextmanager
async def domain_proxy(domains: tuple[str, ...]) -> AsyncIterator[Path]:
    """Run the proxy on a Unix socket, and yield the socket's path."""

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            await _relay(reader, writer, domains)

    with tempfile.TemporaryDirectory(prefix="agentkit-proxy-") as folder:
        socket = Path(folder, "socket")
        with closing(await asyncio.start_unix_server(serve, socket)):
            yield socket


async def _relay(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, domains: tuple[str, ...]
) -> None:
    """Serve one connection: refuse it, tunnel it, or forward its plain HTTP request."""
    head = await reader.readuntil(b"\r\n\r\n")
    request_line, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    method, target, version = request_line.split(" ")
    is_tunnel = method == "CONNECT"
    address = urlsplit(f"//{target}" if is_tunnel else target)
    if not (address.hostname and in_domains(address.hostname, domains)):
        listed = ", ".join(domains)
        writer.write(f"HTTP/1.1 403 Forbidden\r\n\r\nThe sandbox reaches only: {listed}\n".encode())
        return

    port = address.port or 80
    upstream_reader, upstream_writer = await asyncio.open_connection(address.hostname, port)
    with closing(upstream_writer):
        if is_tunnel:
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            upstream_writer.write(_forwarded_head(method, address, version, headers))
        upload = asyncio.create_task(_copy(reader, upstream_writer))
        try:
            await _copy(upstream_reader, writer)
        finally:
            upload.cancel()


def _forwarded_head(method: str, address: SplitResult, version: str, headers: list[str]) -> bytes:
    """A request's first line and headers, rewritten for the server that it is addressed to."""
    path = address._replace(scheme="", netloc="").geturl() or "/"
    lines = [f"{method} {path} {version}", f"Host: {address.netloc}"]
    for header in headers:
        if not header.lower().startswith(("proxy-", "connection:", "host:")):
            lines.append(header)
    # The next request may be for another host, so this connection carries only one.
    lines.append("Connection: close")
    head = "\r\n".join(lines) + "\r\n\r\n"
    return head.encode("latin-1")


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
