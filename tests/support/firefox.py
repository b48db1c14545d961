"""Driving Firefox over WebDriver BiDi. Playwright needs commands that the ESR does not have."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.command import wait_for

ENTER = "\ue007"
ONLY_LOOPBACK = 'user_pref("network.dns.disabled", true);'
FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    (element) => element.textContent.includes(text) && !element.matches(":disabled"))"""


@contextmanager
def firefox(program, profile):
    """A headless Firefox with a new profile in that folder, as its one `Tab`."""
    profile.mkdir()
    (profile / "user.js").write_text(ONLY_LOOPBACK)
    args = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    process = subprocess.Popen(args, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        address = profile / "WebDriverBiDiServer.json"
        wait_for(lambda: address.exists() and address.read_text().endswith("}"))
        port = json.loads(address.read_text())["ws_port"]
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()


class Tab:
    """Clicks and keys go in as a person's do."""

    def __init__(self, socket):
        self._socket = socket
        self._ids = itertools.count(1)
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.getTree")["contexts"][0]["context"]

    def visit(self, url):
        self._ask("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def find(self, selector, text=""):
        """Wait for such an element to be there, and enabled."""
        wanted = [{"type": "string", "value": value} for value in (selector, text)]
        return wait_for(lambda: self._call(FIND, *wanted).get("sharedId"))

    def click(self, selector, text=""):
        element = {"sharedId": self.find(selector, text)}
        self._call("(element) => element.scrollIntoView({ block: 'center' })", element)
        origin = {"type": "element", "element": element}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *press])

    def type(self, keys):
        self._act(
            "key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        )

    def _call(self, function, *arguments):
        return self._ask(
            "script.callFunction",
            functionDeclaration=function,
            arguments=arguments,
            target={"context": self._context},
            awaitPromise=False,
        )["result"]

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self._ask("input.performActions", context=self._context, actions=[source])

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(timeout=60))
        assert reply["type"] == "success", reply
        return reply["result"]
