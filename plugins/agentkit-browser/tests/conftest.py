"""Two sites on loopback: a notice board with a login, and a stranger."""

import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

from agentkit import UsageError
from agentkit_browser.programs import find_chromium
from tests.support.programs import require

# Like a careless site, it logs what is typed.
LOGIN = """<form method=post action=/login><input name=user aria-label=User>
<input name=password type=password aria-label=Password oninput="console.error(this.value)">
<button>Log in</button></form>"""
BOARD = """<h1>Welcome, Ada</h1><form method=post action=/post>
<textarea name=text aria-label=Message></textarea><button>Post</button></form>"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.visits.append(self.path)
        if self.path == "/away":
            self.answer(302, Location=site.stranger)
        elif self.path == "/embeds":
            socket = site.stranger.replace("http", "ws")
            self.answer(200, f"<img src={site.stranger}><script>new WebSocket('{socket}')</script>")
        elif self.headers["Cookie"] != "user=ada":
            self.answer(200, LOGIN)
        elif self.path == "/minutes":
            self.answer(200, "We met.", **{"Content-Disposition": "attachment; filename=may.txt"})
        else:
            self.answer(200, BOARD)

    def do_POST(self):
        site = self.server
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if form == {"user": ["ada"], "password": [site.password]}:
            self.answer(303, Location="/board", **{"Set-Cookie": "user=ada"})
        elif self.path == "/post" and self.headers["Cookie"] == "user=ada":
            site.posts += form["text"]
            self.answer(303, Location="/board")
        else:
            self.answer(403)

    def answer(self, status, body="", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.visits, server.posts = f"http://127.0.0.1:{server.server_port}", [], []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def stranger():
    with serving() as server:
        yield server


@pytest.fixture
def site(stranger, tmp_path):
    try:
        find_chromium(None, tmp_path)
    except UsageError:
        require(False, "chromium")
    require(shutil.which("npx"), "npx")
    with serving() as server:
        server.stranger, server.password = stranger.url, 'Tr0ub4dor:  "it\'s" #\\&é'
        server.config = {
            "site": server.url,
            "login_url": f"{server.url}/login",
            "username": "ada",
            "password": server.password,
            "headless": True,
        }
        yield server
