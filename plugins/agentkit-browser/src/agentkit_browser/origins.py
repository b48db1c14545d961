"""Reading an address's origin, only where Python and Chromium would read the same."""

import re
from typing import NamedTuple

# Parsers disagree about user names, backslashes and white space, so only plain addresses match.
_PLAIN = re.compile(r"(https?)://([a-z0-9.-]+)(?::(\d{1,5}))?(?:[/?#].*)?", re.I | re.ASCII)


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"


def origin_of(address: str) -> Origin | None:
    """None for anything but a plain http or https address."""
    if not (match := _PLAIN.fullmatch(address)):
        return None
    scheme = match[1].lower()
    port = int(match[3] or (443 if scheme == "https" else 80))
    return Origin(scheme, match[2].lower(), port) if 0 < port < 2**16 else None
