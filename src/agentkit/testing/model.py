"""A server on loopback that speaks the Messages API and plays a script."""

import json
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from agentkit.messages_api import encode_event, error_body
from agentkit.project.secrets.scrub import strings_in
from agentkit.testing import wire
from agentkit.testing.script import Call, Failure, Reply, Step, reply


class ScriptedModel:
    """Stands in for the model's service, for as long as its `with` block lasts.

    Each request takes the next step. A request past the end of the script fails.
    """

    requests: list[dict[str, Any]]
    """The body of every request for a reply, oldest first."""

    def __init__(self, script: Iterable[Step] = ()) -> None:
        self.requests = []
        self._steps = deque(script)
        self._delegated: dict[str, deque[Step]] = {}
        self._played_failures: list[Failure] = []
        """Those that go on for good. They stay in their scripts once played."""
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self))
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        """The address to use as the provider's `base_url`."""
        return f"http://127.0.0.1:{self._server.server_port}"

    @property
    def env(self) -> dict[str, str]:
        """The variables that point a session, or the `agentkit` command, at this model."""
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": "scripted-model-key"}

    @property
    def sent(self) -> str:
        """All the text that the model has been sent, for `in` and `not in`."""
        return "\n".join(strings_in(self.requests))

    def add(self, *steps: Step) -> None:
        """Extend the script."""
        with self._lock:
            self._steps.extend(steps)

    def _unplayed(self) -> list[Step]:
        """The steps that no request has taken, those of subagents that were called for included."""
        left = []
        for steps in (self._steps, *self._delegated.values()):
            for step in steps:
                if not any(step is played for played in self._played_failures):
                    left.append(step)
        return left

    def _take_step(self, request: dict[str, Any]) -> Reply | Failure:
        """Record a request, and return the script's answer to it."""
        with self._lock:
            self.requests.append(request)
            steps = self._script_for(request)
            if not steps:
                return Failure(400, "The script has no step left for this request.", None)
            step = steps.popleft()
            while callable(step):
                step = step(request)
            if isinstance(step, Failure):
                if not step.times:  # It fails from here on.
                    steps.appendleft(step)
                    self._played_failures.append(step)
                elif step.times != 1:
                    steps.appendleft(replace(step, times=step.times - 1))
                return step
            answer = step if isinstance(step, Reply) else reply(step)
            for part in answer.parts:
                if isinstance(part, Call) and part.script is not None:
                    self._delegated[part.arguments["prompt"]] = deque(part.script)
            return answer

    def _message_for(self, step: Reply, request: dict[str, Any]) -> dict[str, Any]:
        return wire.message_body(step, request)

    def _script_for(self, request: dict[str, Any]) -> deque[Step]:
        """The script of the subagent that sent a request, or else the main one."""
        # A subagent's conversation opens with the prompt that it was given.
        for text in strings_in(request["messages"][0]):
            prompt = text.strip()
            if prompt in self._delegated:
                return self._delegated[prompt]
        return self._steps


class _Handler(BaseHTTPRequestHandler):
    """Answers one HTTP request from the engine."""

    def __init__(self, model: ScriptedModel, *args: Any) -> None:
        self.model = model
        with suppress(ConnectionError):  # An interrupted engine hangs up mid-reply.
            super().__init__(*args)

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if "/count_tokens" in self.path:
            self._send_json(200, {"input_tokens": len(body) // 4})
            return
        request = json.loads(body)
        step = self.model._take_step(request)
        if isinstance(step, Failure):
            self._send_json(step.status, error_body(step.status, step.message))
            return
        self.model._closed.wait(step.delay)  # A sleep that ends early if the model is closed.
        message = self.model._message_for(step, request)
        if request.get("stream"):
            self._send_stream(message, step)
        elif step.fault:
            self._break_off(step, is_stream=False)
        else:
            self._send_json(200, message)

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent: stderr belongs to the program under test."""

    def _send_json(self, status: int, body: dict[str, Any]) -> None:
        self._send_headers(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _send_stream(self, message: dict[str, Any], step: Reply) -> None:
        self._send_headers(200, "text/event-stream")
        for event in wire.opening_events(message, step.chunk_size):
            self.wfile.write(encode_event(event))
        if step.fault:
            self._break_off(step, is_stream=True)
            return
        for event in wire.closing_events(message):
            self.wfile.write(encode_event(event))

    def _break_off(self, step: Reply, *, is_stream: bool) -> None:
        """Play a reply's fault. Returning cuts the connection."""
        overloaded = error_body(529, "Overloaded")
        if step.fault == "stall":
            self.model._closed.wait()
        elif step.fault == "error" and is_stream:
            self.wfile.write(encode_event(overloaded))
        elif step.fault == "error":
            self._send_json(529, overloaded)

    def _send_headers(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
