"""A real server on loopback that answers requests for a list of models."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ModelList(ThreadingHTTPServer):
    """Lists `models` at /v1/models. `key` is demanded, and `reply` replaces the whole answer."""

    def __init__(self, *models, key=None, reply=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.models = [{"id": model} if isinstance(model, str) else model for model in models]
        self.key = key
        self.reply = reply
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        status, headers, body = self._answer()
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):  # The client may stop reading.
            self.wfile.write(body)

    def log_message(self, *args):
        pass

    def _answer(self):
        if self.server.reply:
            return self.server.reply
        if self.path.partition("?")[0] != "/v1/models":
            return 404, {}, b"Not found"
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        given = self.headers.get("x-api-key", bearer)
        if self.server.key and given != self.server.key:
            return 401, {}, f"Wrong key: {given}".encode()
        return 200, {}, json.dumps({"data": self.server.models}).encode()
