"""Sending a request to the model's server, and reading its errors."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2
from starlette.responses import Response

from agentkit.errors import describe
from agentkit.messages_api import error_body
from agentkit.project.secrets.provider import OwnServer

MAX_REPLY_BYTES = 64 * 2**20

_CONNECT_SECONDS = 20
MAX_ERROR_BYTES = 100_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_CHARACTERS_PER_TOKEN = 4
_IMAGE_TOKENS = 1500
# How OpenAI, vLLM, OpenRouter, llama.cpp and Gemini say that a request does not fit.
_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length|exceeds the (available )?context (size|window)"
    "|exceed_context_size|exceeds the maximum number of tokens",
    re.IGNORECASE,
)


class UpstreamError(Exception):
    """The model's server refused a request, or its reply cannot be used."""

    def __init__(self, status: int, words: str, retry_after: str = "") -> None:
        super().__init__(words)
        self.status = status
        self.words = words
        self.servers_status: int | None = None
        """None if the server never answered with an error, and `status` is only for the engine."""
        self._retry_after = retry_after

    def __str__(self) -> str:
        return f"{self.servers_status or ''} {self.words}".strip()

    def as_event(self) -> dict[str, Any]:
        return error_body(self.status, self.words)

    def as_response(self) -> Response:
        headers = {}
        if self._retry_after.isascii() and self._retry_after.isdecimal():
            headers["retry-after"] = self._retry_after
        return Response(json.dumps(self.as_event()), self.status, headers, "application/json")


class Upstream:
    """A connection to the model's server. The engine does the retrying, and sets the time limit."""

    def __init__(self, server: OwnServer, path: str) -> None:
        self._server = server
        self.final_tokens: dict[str, dict[str, int]] = {}
        """What each finished reply used, by its id, where that was not known as it began."""
        base = httpx2.URL(server.base_url)
        self._url = base.copy_with(path=base.path.rstrip("/").removesuffix(path) + path)
        self._client = httpx2.AsyncClient(
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            trust_env=base.host not in _LOOPBACK,  # A proxy cannot reach this machine's own ports.
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def _send(self, body: Mapping[str, Any], headers: Mapping[str, str]) -> httpx2.Response:
        """The server's response, open for reading. Raises `UpstreamError` if it is not a reply."""
        headers = {**headers, "content-type": "application/json"}
        request = self._client.build_request(
            "POST", self._url, content=json.dumps(body), headers=headers
        )
        try:
            response = await self._client.send(request, stream=True)
        except httpx2.HTTPError as error:
            place = self._url.netloc.decode()
            raise UpstreamError(
                502, f"{place} cannot be reached ({describe(error)}). Is it running?"
            ) from None
        if response.is_success:
            return response
        try:
            refusal = await _refusal(response)
            refusal.servers_status = response.status_code
            raise refusal
        finally:
            await response.aclose()


async def read_body(response: httpx2.Response, limit: int) -> bytes:
    """The body, or its start if it is longer than the limit."""
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) >= limit:
            break
    return bytes(body)


def broke_off(error: httpx2.HTTPError) -> UpstreamError:
    return UpstreamError(502, f"The reply broke off: {describe(error)}")


def error_from(status: int, said: Any, retry_after: str = "") -> UpstreamError:
    """A server's error as the engine will understand it. `said` is JSON data, or text."""
    words = _words(said).strip() or "(no reason given)"  # Uncut, since it has yet to be scrubbed.
    if status != 429 and _TOO_LONG.search(json.dumps(said)):
        # These are the words on which the engine summarises the conversation and tries again.
        return UpstreamError(400, f"prompt is too long: {words}")
    return UpstreamError(status, words, retry_after)


def estimated_tokens(value: Any) -> int:
    """About how many tokens JSON data makes, for a server that does not say."""
    if isinstance(value, dict):
        if value.get("type") in ("base64", "image_url"):
            return _IMAGE_TOKENS
        return estimated_tokens([*value, *value.values()])
    if isinstance(value, list):
        return sum(map(estimated_tokens, value))
    return len(str(value)) // _CHARACTERS_PER_TOKEN + 1


async def _refusal(response: httpx2.Response) -> UpstreamError:
    if response.is_redirect:  # Following it would take the key and the conversation elsewhere.
        target = response.headers.get("location")
        return UpstreamError(400, f"The server redirects to {target}. Correct provider.base_url.")
    said: Any = ""
    with suppress(httpx2.HTTPError, ValueError, RecursionError):
        said = (await read_body(response, MAX_ERROR_BYTES)).decode(errors="replace")
        said = json.loads(said)
    return error_from(response.status_code, said, response.headers.get("retry-after", ""))


def _words(said: Any) -> str:
    """The message in an error's body, wherever the server puts it."""
    match said:
        case str():
            return said
        case {"message": str(message), "metadata": {"raw": str(cause)}}:  # OpenRouter
            return f"{message}: {cause}"
        case {"message": str(message)}:
            return message
        case {"error": inner} | {"detail": inner} | [inner]:
            return _words(inner)
    return json.dumps(said, ensure_ascii=False)
