"""Parsing a URL's origin, but only where Python and Chromium would agree on it."""

import re
from typing import NamedTuple

# Parsers disagree about user names, backslashes and white space, so only plain addresses match.
_PLAIN_URL = re.compile(
    r"(https?)://([a-z0-9.-]+)(?::(\d{1,5}))?(?:[/?#].*)?", re.IGNORECASE | re.ASCII
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


class Origin(NamedTuple):
    """A web origin, in lowercase and with its port made explicit."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def origin_of(address: str) -> Origin | None:
    """The origin of a plain http or https URL. None for anything else."""
    match = _PLAIN_URL.fullmatch(address)
    if not match:
        return None
    scheme = match[1].lower()
    host = match[2].lower()
    port = int(match[3] or _DEFAULT_PORTS[scheme])
    if not 0 < port < 2**16:
        return None
    return Origin(scheme, host, port)
