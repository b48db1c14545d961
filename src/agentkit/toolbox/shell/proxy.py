"""The sandbox's only way out: an HTTP proxy that reaches the listed domains."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

from agentkit.spec.settings import in_domains


@asynccontextmanager
async def domain_proxy(domains: tuple[str, ...]) -> AsyncIterator[Path]:
    """Serve on a Unix socket, whose path is given."""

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
    request, *headers = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")[:-2]
    method, target, version = request.split(" ")
    address = urlsplit(f"//{target}" if method == "CONNECT" else target)
    if not (address.hostname and in_domains(address.hostname, domains)):
        listed = ", ".join(domains)
        writer.write(f"HTTP/1.1 403 Forbidden\r\n\r\nThe sandbox reaches only: {listed}\n".encode())
        return
    far_reader, far_writer = await asyncio.open_connection(address.hostname, address.port or 80)
    with closing(far_writer):
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            path = address._replace(scheme="", netloc="").geturl() or "/"
            # The next request may be for another host, so this connection carries only one.
            kept = [
                h for h in headers if not h.lower().startswith(("proxy-", "connection:", "host:"))
            ]
            head = [
                f"{method} {path} {version}",
                f"Host: {address.netloc}",
                *kept,
                "Connection: close",
            ]
            far_writer.write("\r\n".join([*head, "", ""]).encode("latin-1"))
        upload = asyncio.create_task(_copy(reader, far_writer))
        try:
            await _copy(far_reader, writer)
        finally:
            upload.cancel()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while chunk := await reader.read(2**16):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
