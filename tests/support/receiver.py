"""A loopback server that keeps what is posted to it, for notifications and traces."""

import json
import os
import signal
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.command import processes_in, wait_for

PATH_TOKEN = "hook-token-8675309"

_PAGER = """#!/bin/sh
test -e down && exit 3
while test -e slow; do sleep 0.1; done
cat >> pages
"""


class Receiver:
    def __init__(self):
        self.bodies = []
        """Those that it accepted."""
        self.refusals = 0
        self.status = 200
        self.is_answering = threading.Event()
        self.is_answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.apprise_url = f"{self.url.replace('http', 'json')}/{PATH_TOKEN}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_error):
        self.is_answering.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def messages(self):
        """Each notification's title and body, as one text."""
        sent = [json.loads(body) for body in self.bodies]
        return [f"{fields['title']}\n{fields['message']}" for fields in sent]

    def _handler(receiver):  # noqa: N805
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.is_answering.wait()
                status = receiver.status
                if status == 200:
                    receiver.bodies.append(body)
                else:
                    receiver.refusals += 1
                with suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Length", "0")
                    self.end_headers()

            def log_message(self, *_args):
                pass

        return Handler


def senders(project):
    """The processes that are delivering the project's notifications. Each works in its outbox."""
    return [pid for outbox in project.glob(".agentkit/outbox/*") for pid in processes_in(outbox)]


def until_sent(project):
    wait_for(lambda: not senders(project), seconds=90)


def stop_senders(project):
    for pid in senders(project):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    until_sent(project)


class Pager:
    """A script that keeps its input. It fails while `down` exists, and waits while `slow` does."""

    def __init__(self, project):
        self._project = project
        script = project / "page me"
        script.write_text(_PAGER)
        script.chmod(0o755)

    def so_far(self):
        path = self._project / "pages"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def all(self):
        until_sent(self._project)
        return self.so_far()
