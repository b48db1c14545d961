"""A Chat Completions server on loopback that plays a script, and is as strict as real ones are.

A step is one of `agentkit.testing`'s, or a list of chunks to send as they are.
"""

import json
import re
import threading
from collections import deque
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agentkit.testing.script import Call, Failure, Reply, Thinking, reply

DONE = "[DONE]"


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def fragment(index=0, id=None, name=None, arguments="", **more):
    function = {"name": name, "arguments": arguments}
    return chunk(tool_calls=[{"index": index, "id": id, "function": function, **more}])


def encoded(chunks):
    texts = [one if isinstance(one, str) else json.dumps(one, ensure_ascii=False) for one in chunks]
    return "".join(f"data: {text}\n\n" for text in texts).encode()


class ChatServer:
    def __init__(self):
        self.requests = []
        self.headers = []
        self.refusals = []
        self._steps = deque()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, self))
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, *steps):
        self._steps.extend(steps)

    @property
    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def take_step(self, request):
        self.requests.append(request)
        for problem in problems(request):
            self.refusals.append(problem)
            return Failure(400, problem, None)
        if not self._steps:
            return Failure(400, "The script has no step left.", None)
        step = self._steps.popleft()
        if callable(step):
            step = step(request)
        if isinstance(step, Failure) and not step.times:
            self._steps.appendleft(step)
        if isinstance(step, Call) and step.script:
            self._steps.extendleft(reversed(step.script))
        if isinstance(step, Failure | list):
            return step
        return list(chunks_of(step if isinstance(step, Reply) else reply(step), request))


class Handler(BaseHTTPRequestHandler):
    def __init__(self, chat, *args):
        self.chat = chat
        with suppress(ConnectionError):
            super().__init__(*args)

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.chat.headers.append({name.lower(): value for name, value in self.headers.items()})
        step = Failure(404, "No such route", None)
        if self.path == "/v1/chat/completions":
            step = self.chat.take_step(request)
        if isinstance(step, Failure):
            body = json.dumps({"error": {"message": step.message}}).encode()
            self.respond(step.status, "application/json", body)
        else:
            self.respond(200, "text/event-stream", encoded(step))

    def respond(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


def chunks_of(step, request):
    offered = [tool["function"]["name"] for tool in request.get("tools", ())]
    calls = 0
    for part in step.parts:
        if isinstance(part, Thinking):
            yield chunk(reasoning_content=part.text)
        elif isinstance(part, str):
            for start in range(0, len(part), step.chunk_size):
                yield chunk(content=part[start : start + step.chunk_size])
        else:
            name = next((one for one in offered if one.endswith(part.tool)), part.tool)
            yield fragment(calls, f"call_{calls}", name)  # Real servers reuse ids too.
            yield fragment(calls, arguments=json.dumps(part.arguments))
            calls += 1
    reasons = {"max_tokens": "length", "refusal": "content_filter"}
    yield chunk(reasons.get(step.stop_reason, "tool_calls" if calls else "stop"))
    usage = {
        "prompt_tokens": step.input_tokens + step.cached_tokens,
        "completion_tokens": step.output_tokens,
        "prompt_tokens_details": {"cached_tokens": step.cached_tokens},
    }
    yield {"choices": [], "usage": usage}
    yield DONE


def problems(request):
    """What OpenAI's reference, or a common chat template, does not allow."""
    for tool in request.get("tools", ()):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["function"]["name"]):
            yield f"Invalid tool name {tool['function']['name']}"
    open_calls = []
    for number, message in enumerate(request["messages"]):
        if message["role"] == "system" and number > 0:
            yield "A system message must be at the beginning"
        if message["role"] != "tool":
            if open_calls:
                yield "An assistant message with tool_calls must be followed by tool messages"
            open_calls = [call["id"] for call in message.get("tool_calls", ())]
        elif message["tool_call_id"] not in open_calls or not isinstance(message["content"], str):
            yield "A tool message must be text, and answer a call"
        else:
            open_calls.remove(message["tool_call_id"])
