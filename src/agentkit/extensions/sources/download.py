"""Fetching a URL that a model chose, without letting it reach the local network."""

import asyncio
import ipaddress
import mimetypes
import socket
from dataclasses import dataclass
from email.message import Message
from pathlib import PurePosixPath

import httpx2

from agentkit import ToolError
from agentkit.extensions.sources.store import MAX_BYTES

TIMEOUT_SECONDS = 120
_MAX_REDIRECTS = 10


@dataclass(frozen=True)
class Download:
    """A response's body, with a file name for it."""

    content: bytes
    name: str
    is_page: bool
    """Whether it is HTML."""
    encoding: str | None


async def download(url: str, allowed: tuple[str, ...] | None, private: tuple[str, ...]) -> Download:
    """Fetch a URL, and check each redirect as the URL itself is checked.

    `allowed` limits the domains, unless it is None. Those in `private` may have private addresses.
    """
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(trust_env=False, timeout=30) as client,
        ):
            address = httpx2.URL(url)
            for _hop in range(_MAX_REDIRECTS):
                ip = await _resolve_and_check(address, allowed, private)
                result = await _fetch(client, address, ip)
                if isinstance(result, Download):
                    return result
                address = address.join(result)
    except TimeoutError:
        raise ToolError(f"{url} took more than {TIMEOUT_SECONDS} seconds.") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        reason = str(error) or type(error).__name__
        raise ToolError(f"{url} could not be fetched: {reason}") from None
    raise ToolError(f"{url} redirects more than {_MAX_REDIRECTS} times.")


async def _resolve_and_check(
    address: httpx2.URL, allowed: tuple[str, ...] | None, private: tuple[str, ...]
) -> str:
    """Check that a URL may be fetched, and return the IP address to connect to.

    The caller must use that address: a second lookup could give another (DNS rebinding).
    """
    host = address.raw_host.decode()
    if address.scheme not in ("http", "https") or not host:
        raise ToolError("Only http and https addresses can be downloaded.")
    if allowed is not None and not _is_within(host, allowed):
        raise ToolError(f"You may fetch only from: {', '.join(allowed) or 'no domain'}.")
    records = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    ips = [ipaddress.ip_address(socket_address[0]) for *_, socket_address in records]
    ips.sort(key=lambda ip: ip.version)  # IPv4 first.
    is_public = all(map(_is_public, ips))
    if not (is_public or _is_within(host, private)):
        raise ToolError(f"{host} is a private address, and is not in private_domains.")
    return str(ips[0])


def _is_public(ip: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    if isinstance(ip, ipaddress.IPv6Address) and ip.ipv4_mapped:
        return ip.ipv4_mapped.is_global
    return ip.is_global


async def _fetch(client: httpx2.AsyncClient, address: httpx2.URL, ip: str) -> Download | str:
    """Make one request, to `ip`. Returns the download, or the location of a redirect."""
    headers = {"Host": address.netloc.decode(), "User-Agent": "agentkit", "Connection": "close"}
    extensions = {"sni_hostname": address.raw_host.decode()}
    pinned = address.copy_with(host=ip)
    async with client.stream("GET", pinned, headers=headers, extensions=extensions) as response:
        if response.has_redirect_location:
            return response.headers["location"]
        if not response.is_success:
            raise ToolError(f"{address} answered HTTP {response.status_code}.")
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_BYTES:
                raise ToolError(f"{address} is over 50 MiB.")
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    return Download(
        content=bytes(content),
        name=_file_name(address, response, media_type),
        is_page=media_type == "text/html",
        encoding=response.charset_encoding,
    )


def _file_name(address: httpx2.URL, response: httpx2.Response, media_type: str) -> str:
    """The name that the server or the URL gives, with a suffix that fits the media type."""
    header = Message()
    header["content-disposition"] = response.headers.get("content-disposition", "")
    name = PurePosixPath(header.get_filename() or address.path).name or address.host
    is_generic = media_type in ("application/octet-stream", "text/plain")
    suffix_fits = media_type == mimetypes.guess_type(name)[0]
    if is_generic or suffix_fits:
        return name
    return name + (mimetypes.guess_extension(media_type) or "")


def _is_within(host: str, domains: tuple[str, ...]) -> bool:
    """Whether a host is one of the domains, or a subdomain of one."""
    return any(f".{host.rstrip('.')}".endswith(f".{domain}") for domain in domains)
