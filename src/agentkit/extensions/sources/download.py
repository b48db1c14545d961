"""Fetching an address that a model chose, without letting it reach the local network."""

import asyncio
import ipaddress
import mimetypes
import socket
from dataclasses import dataclass
from email.message import Message
from pathlib import PurePosixPath

import httpx2

from agentkit import ToolError
from agentkit.extensions.sources.shelf import MAX_BYTES

SECONDS = 120
_REDIRECTS = 10


@dataclass(frozen=True)
class Download:
    content: bytes
    name: str
    is_page: bool
    encoding: str | None


async def download(url: str, allowed: tuple[str, ...] | None, private: tuple[str, ...]) -> Download:
    try:
        async with (
            asyncio.timeout(SECONDS),
            httpx2.AsyncClient(trust_env=False, timeout=30) as client,
        ):
            address = httpx2.URL(url)
            for _hop in range(_REDIRECTS):
                found = await _fetch(client, address, await _vetted(address, allowed, private))
                if isinstance(found, Download):
                    return found
                address = address.join(found)
    except TimeoutError:
        raise ToolError(f"{url} took more than {SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise ToolError(f"{url} could not be fetched: {error or type(error).__name__}") from None
    raise ToolError(f"{url} redirects more than {_REDIRECTS} times.")


async def _vetted(
    address: httpx2.URL, allowed: tuple[str, ...] | None, private: tuple[str, ...]
) -> str:
    """The IP address to connect to. Looking the name up again could give another."""
    host = address.raw_host.decode()
    if address.scheme not in ("http", "https") or not host:
        raise ToolError("Only http and https addresses can be downloaded.")
    if allowed is not None and not _is_within(host, allowed):
        raise ToolError(f"You may fetch only from: {', '.join(allowed) or 'no domain'}.")
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    ips = sorted((ipaddress.ip_address(info[4][0]) for info in found), key=lambda ip: ip.version)
    is_public = all((getattr(ip, "ipv4_mapped", None) or ip).is_global for ip in ips)
    if not (is_public or _is_within(host, private)):
        raise ToolError(f"{host} is a private address, and is not in private_domains.")
    return str(ips[0])


async def _fetch(client: httpx2.AsyncClient, address: httpx2.URL, ip: str) -> Download | str:
    """The content, or where a redirect points."""
    headers = {"Host": address.netloc.decode(), "User-Agent": "agentkit", "Connection": "close"}
    name = {"sni_hostname": address.raw_host.decode()}
    async with client.stream(
        "GET", address.copy_with(host=ip), headers=headers, extensions=name
    ) as response:
        if response.has_redirect_location:
            return response.headers["location"]
        if not response.is_success:
            raise ToolError(f"{address} answered HTTP {response.status_code}.")
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise ToolError(f"{address} is over 50 MiB.")
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(
        bytes(content),
        _name(address, response, kind),
        kind == "text/html",
        response.charset_encoding,
    )


def _name(address: httpx2.URL, response: httpx2.Response, kind: str) -> str:
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    name = PurePosixPath(header.get_filename() or address.path).name or address.host
    is_vague = kind in ("application/octet-stream", "text/plain", mimetypes.guess_type(name)[0])
    return name if is_vague else name + (mimetypes.guess_extension(kind) or "")


def _is_within(host: str, domains: tuple[str, ...]) -> bool:
    return any(f".{host.rstrip('.')}".endswith(f".{domain}") for domain in domains)
