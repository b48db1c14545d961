"""Asking a server which models it has."""

import asyncio
import json
import re
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

import httpx2

from agentkit.i18n import _
from agentkit.onboarding.provider.endpoint import Endpoint

_TIMEOUT = 8
_MAX_BYTES = 8 * 2**20
_MAX_NAME_LENGTH = 200
_CONTEXT_SIZES = range(2048, 100_000_001)  # What `provider.context_tokens` accepts.
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


@dataclass(frozen=True)
class Listing:
    """A server's answer: its models, or why it gave none."""

    endpoint: Endpoint
    """Where the answer came from."""
    models: dict[str, int | None]
    """Each model's name, with its context size if the server states one."""
    problem: str | None = None
    """It quotes nothing that the server sent, since a refusal may repeat the key."""


class _NoListError(Exception):
    """A request that brought no list of models."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.problem = problem


class _RefusedError(_NoListError):
    """The list is at this address, but not for this key."""


class _WrongPathError(_NoListError):
    """A server answered, with something other than a list."""


def list_models(endpoint: Endpoint, key: str | None) -> Listing:
    """Ask for the models. If only the address with `/v1` added answers, the listing has that."""
    try:
        return Listing(endpoint, _models_at(endpoint, key))
    except _WrongPathError as error:
        failure = Listing(endpoint, {}, error.problem)
    except _NoListError as error:
        return Listing(endpoint, {}, error.problem)
    has_version = re.search(r"[^/]/v\d", endpoint.base_url) is not None
    if endpoint.kind != "openai" or has_version:
        return failure

    with_v1 = replace(endpoint, base_url=f"{endpoint.base_url}/v1")
    try:
        return Listing(with_v1, _models_at(with_v1, key))
    except _RefusedError as error:
        return Listing(with_v1, {}, error.problem)
    except _NoListError:
        return failure


def _models_at(endpoint: Endpoint, key: str | None) -> dict[str, int | None]:
    if key and not (key.isascii() and key.isprintable()):
        raise _NoListError(_("The key has characters that cannot be sent."))
    try:
        content = asyncio.run(_download(endpoint, key))
    except (TimeoutError, httpx2.TimeoutException):
        problem = _("The server did not answer within {seconds} seconds.", seconds=_TIMEOUT)
        raise _NoListError(problem) from None
    except (httpx2.ConnectError, OSError) as error:
        raise _NoListError(_("The server cannot be reached: {cause}", cause=error)) from None
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, ImportError) as error:
        # Their text can hold the key. `ImportError` is for a SOCKS proxy without its package.
        cause = type(error).__name__
        raise _NoListError(_("The server cannot be reached: {cause}", cause=cause)) from None
    return _read_models(content)


async def _download(endpoint: Endpoint, key: str | None) -> bytes:
    """The list's bytes. This is async so that one deadline covers a server that trickles."""
    path = "/v1/models?limit=1000"  # A page has only 20 otherwise.
    if endpoint.kind == "openai":
        path = "/models"
    content = bytearray()
    async with (
        asyncio.timeout(_TIMEOUT),
        httpx2.AsyncClient(
            timeout=_TIMEOUT, follow_redirects=False, trust_env=not endpoint.is_local
        ) as client,
        client.stream("GET", endpoint.base_url + path, headers=_headers(endpoint, key)) as response,
    ):
        _check_status(response.status_code)
        async for chunk in response.aiter_raw():
            content += chunk
            if len(content) > _MAX_BYTES:
                raise _NoListError(_("The server's answer is too large."))
    return bytes(content)


def _headers(endpoint: Endpoint, key: str | None) -> dict[str, str]:
    headers = {"Accept-Encoding": "identity"}  # Compression would get past the limit on size.
    if endpoint.kind == "openai":
        if key:
            headers["Authorization"] = f"Bearer {key}"
        return headers
    headers["anthropic-version"] = "2023-06-01"
    if key:
        headers["x-api-key"] = key
    return headers


def _check_status(status: int) -> None:
    if status == HTTPStatus.OK:
        return
    if status in _REFUSALS:
        raise _RefusedError(_("The server refused (HTTP {status}). Check the key.", status=status))
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        problem = _("The server redirects elsewhere (HTTP {status}).", status=status)
    else:
        problem = _("The server gave no list of models (HTTP {status}).", status=status)
    raise _WrongPathError(problem)


def _read_models(content: bytes) -> dict[str, int | None]:
    """The models in a list, by name. Entries without a usable name are left out."""
    try:
        entries = json.loads(content)
        if not isinstance(entries, list):  # Together's answer is the bare list.
            entries = list(entries["data"] or [])  # Ollama with no models has null here.
    except (ValueError, KeyError, TypeError, RecursionError):
        problem = _("The server's answer is not a list of models.")
        raise _WrongPathError(problem) from None
    models = {}
    for entry in entries:
        if name := _name(entry):
            models[name] = _context_size(entry)
    return models


def _name(entry: Any) -> str | None:
    """A model's name, if it is one line of plain text."""
    if not isinstance(entry, dict):
        return None
    name = entry.get("id")
    if not isinstance(name, str) or not name.isprintable() or len(name) > _MAX_NAME_LENGTH:
        return None
    if entry.get("owned_by") == "google":  # Elsewhere, "models/" is part of a file's path.
        name = name.removeprefix("models/")
    return name.strip()


def _context_size(entry: dict[str, Any]) -> int | None:
    """The context size that is served, as vLLM, OpenRouter or llama.cpp states it."""
    sizes = [entry.get("max_model_len"), entry.get("context_length")]
    if isinstance(entry.get("meta"), dict):
        sizes.append(entry["meta"].get("n_ctx"))  # Not `n_ctx_train`, which may be far more.
    for size in sizes:
        if isinstance(size, int) and size in _CONTEXT_SIZES:
            return size
    return None
