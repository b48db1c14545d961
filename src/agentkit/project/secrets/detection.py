"""Finding secrets in settings and data that are about to be stored."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, SecretStr

from agentkit.project.secrets.scrub import Scrubber
from agentkit.project.secrets.vault import PLACEHOLDER, SENSITIVE_NAME, Vault

_Place = tuple[str, ...]
"""The keys that lead to a value in nested tables."""

_CLIENT_CREDENTIALS = ("client_secret", "clientSecret", "private_key")
_PASSWORD_IN_URL = re.compile(r"://[^/@\s:]*:[^/@\s]+@")


def literal_secrets(settings: Mapping[str, Any], config: BaseModel) -> Iterator[str]:
    """The dotted keys of the settings that give a secret itself, and not a reference to it."""
    secret_places: set[_Place] = {("provider", "api_key"), ("notify", "urls")}
    for name in settings.get("secrets", ()):
        secret_places.add(("secrets", name))
    for place, value in _leaves(config):
        if isinstance(value, SecretStr):
            secret_places.add(("config", *place))

    for place, value in _leaves(settings):
        source = place[:-1] if place[-1] == "value" else place
        text = str(value)
        is_secret = place in secret_places or source in secret_places
        if is_secret or _is_server_credential(place, text) or _PASSWORD_IN_URL.search(text):
            yield ".".join(place)


def quotes_a_secret(data: object, vault: Vault) -> bool:
    """Whether any text in the data holds one of the vault's values, in any of its forms."""
    scrub = Scrubber(vault.values)
    return any(scrub.finds_secret_in(str(value)) for _place, value in _leaves(data))


def _is_server_credential(place: _Place, text: str) -> bool:
    match place:
        case ("mcp_servers", _server, "env" | "headers", name):
            return bool(SENSITIVE_NAME.search(name)) and not PLACEHOLDER.search(text)
        case ("mcp_servers", _server, "oauth", key, *source) if key in _CLIENT_CREDENTIALS:
            return source in ([], ["value"]) and not PLACEHOLDER.search(text)
    return False


def _leaves(data: object, place: _Place = ()) -> Iterator[tuple[_Place, object]]:
    if isinstance(data, BaseModel | Mapping):
        for key, item in dict(data).items():
            yield from _leaves(item, (*place, str(key)))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _leaves(item, place)
    else:
        yield place, data
