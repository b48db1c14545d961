"""Where a model is reached, and by which protocol."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from agentkit.spec.settings import Provider


@dataclass(frozen=True)
class Endpoint:
    """A provider's `kind` and `base_url`. With no address, it is that kind's own service."""

    kind: str
    base_url: str = ""

    @classmethod
    def of(cls, provider: Provider) -> Self:
        """The endpoint that these settings name."""
        return cls(provider.kind or "anthropic", provider.base_url or "")

    @classmethod
    def typed(cls, kind: str, address: str) -> Self:
        """The endpoint at a typed address, less any path that the client adds by itself."""
        address = address.rstrip("/")
        if kind == "openai":
            return cls(kind, address.removesuffix("/chat/completions"))
        return cls(kind, address.removesuffix("/v1/messages").removesuffix("/v1"))

    @property
    def is_local(self) -> bool:
        """Whether the address is on this machine or on a private network."""
        try:
            host = (urlsplit(self.base_url).hostname or "").rstrip(".")
            if host == "localhost" or host.endswith((".localhost", ".local", ".internal")):
                return True
            return not ip_address(host).is_global
        except ValueError:
            return False

    def is_same(self, other: Self) -> bool:
        """Whether both are one server and one protocol, with or without `/v1`."""
        return self.kind == other.kind and self._root == other._root

    @property
    def _root(self) -> str:
        return self.base_url.rstrip("/").removesuffix("/v1")
