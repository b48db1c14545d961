"""A small client for `agentkit serve`. It needs only the standard library."""

import http.client
import json
import os
import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from agentkit.asking import Answer
from agentkit.errors import (
    AgentkitError,
    BusyError,
    ProviderError,
    RunBusyError,
    StaleQuestionError,
    UsageError,
    describe,
)
from agentkit.events import Event, from_dict, is_known

__all__ = ["Client"]

_TIMEOUT_SECONDS = 60  # The server speaks more often than this, even when nothing happens.
_RECONNECTIONS = 5
_ERRORS_BY_CODE = {"run_busy": RunBusyError, "stale_question": StaleQuestionError}


class Client:
    """`address` is a URL or `unix:PATH`. The token defaults to AGENTKIT_TOKEN.

    A refusal raises `UsageError`, no credentials `ProviderError`, and all else `AgentkitError`.
    """

    def __init__(self, address: str, token: str | None = None) -> None:
        self.address = address
        self._token = (token or os.environ.get("AGENTKIT_TOKEN", "")).strip()
        if not address.startswith(("unix:", "http://", "https://")):
            raise UsageError(f"'{address}' is not a server's address. Give a URL, or unix:PATH.")

    def start(self, agent: str, prompt: str, **fields: Any) -> Iterator[Event]:
        """Begin a run, and follow its first turn. `fields` are those of the API's body."""
        body = {"agent": agent, "prompt": prompt, **fields}
        cursor = self.request("POST", "runs", body=body)
        return self.follow(**cursor)

    def send(self, run: str, prompt: str, **fields: Any) -> Iterator[Event]:
        """Send another message to a run, and follow that turn."""
        cursor = self.request("POST", "runs", run, "messages", body={"prompt": prompt, **fields})
        return self.follow(**cursor)

    def answer(self, run: str, question_id: str, text: str | Answer) -> Iterator[Event]:
        """Answer a question of any run or job, and follow the run to its next result.

        Raises `StaleQuestionError` if another answer came first.
        """
        answer = Answer(text) if isinstance(text, str) else text
        cursor = self.request("POST", "runs", run, "answer", body=answer_body(question_id, answer))
        return self.follow(**cursor)

    def follow(self, run: str, after: int) -> Iterator[Event]:
        """Events up to the next result. A broken connection is made again, and loses none."""
        failures = 0
        while failures <= _RECONNECTIONS:
            with (
                suppress(_UnreachableError),
                self._open("GET", ["runs", run, "events"], {"after": after}) as stream,
            ):
                for event_id, fields in _server_sent_events(stream, after):
                    after = event_id
                    failures = 0
                    if is_known(fields):
                        yield from_dict(fields)
                    if fields["type"] == "result":
                        return
            failures += 1
            time.sleep(0.2 * failures)
        raise AgentkitError(f"Lost the server at {self.address}. The run {run} can be resumed.")

    def request(self, method: str, *path: str, body: Any = None, **query: int | str) -> Any:
        """Call any route under /v1, whose path is given in parts, and return its JSON."""
        with self._open(method, list(path), query, body) as response:
            return json.load(response)

    @contextmanager
    def _open(
        self, method: str, path: list[str], query: Mapping[str, int | str], body: Any = None
    ) -> Iterator[http.client.HTTPResponse]:
        """Send a request on a connection of its own, and yield the response. A refusal raises."""
        target = self._url_path(path)
        headers = {
            "Authorization": f"Bearer {quote(self._token, safe='+/=')}",
            "Content-Type": "application/json",
        }
        if traceparent := os.environ.get("TRACEPARENT"):
            headers["traceparent"] = quote(traceparent)
        try:
            with closing(self._connect()) as connection:
                content = None if body is None else json.dumps(body)
                connection.request(method, f"{target}?{urlencode(query)}", content, headers)
                response = connection.getresponse()
                if response.status >= 400:
                    raise _refusal(response.status, json.load(response)["error"])
                yield response
        except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
            raise _UnreachableError(
                f"No agentkit server answers at {self.address}: {describe(error)}. Is it running?"
            ) from None

    def _url_path(self, parts: list[str]) -> str:
        """A route's whole path, after any prefix that the server's URL has."""
        prefix = ""
        if not self.address.startswith("unix:"):
            prefix = urlsplit(self.address).path.rstrip("/")
        quoted = [quote(part, safe="") for part in parts]
        return "/".join([prefix, "v1", *quoted])

    def _connect(self) -> http.client.HTTPConnection:
        if self.address.startswith("unix:"):
            connection = http.client.HTTPConnection("localhost")
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(_TIMEOUT_SECONDS)
            connection.sock.connect(self.address.removeprefix("unix:"))
            return connection
        url = urlsplit(self.address)
        if url.scheme == "https":
            return http.client.HTTPSConnection(url.netloc, timeout=_TIMEOUT_SECONDS)
        return http.client.HTTPConnection(url.netloc, timeout=_TIMEOUT_SECONDS)


class _UnreachableError(AgentkitError):
    """The connection failed, or what answered was not an agentkit server."""


def answer_body(question_id: str, answer: Answer) -> dict[str, Any]:
    """An answer as the run API takes it. An earlier server refuses the fields that it lacks."""
    body: dict[str, Any] = {"question": question_id, "answer": answer.text}
    if answer.picked:
        body["picked"] = list(answer.picked)
    if answer.words:
        body["words"] = answer.words
    if answer.arguments:
        body["arguments"] = dict(answer.arguments)
    return body


def _server_sent_events(stream: Iterable[bytes], last_id: int) -> Iterator[tuple[int, Any]]:
    """Each event's id and JSON data. A line that a broken connection cut short is skipped."""
    for line in stream:
        if line.startswith(b"id: "):
            last_id = int(line.removeprefix(b"id: "))
        elif line.startswith(b"data: ") and line.endswith(b"\n"):
            yield last_id, json.loads(line.removeprefix(b"data: "))


def _refusal(status: int, error: dict[str, Any]) -> AgentkitError:
    """The exception for an error response."""
    message = error["message"]
    if error.get("code") in _ERRORS_BY_CODE:
        return _ERRORS_BY_CODE[error["code"]](message)
    if status == 502:
        return ProviderError(message)
    if status == 429:
        return BusyError(message)
    if status < 500:
        return UsageError(message)
    return AgentkitError(message)
