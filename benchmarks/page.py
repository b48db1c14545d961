"""The web page's first screen as the runs grow, and a turn beside clients that never read.

From the repository's root: `python -m benchmarks.page`. It needs Chromium.
"""

import shutil
import socket
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from agentkit.client import Client
from agentkit.runs import find_run
from agentkit.testing import ScriptedModel, call, reply
from agentkit.testing.rehearsal import isolated_env
from tests.support.browser import chromium
from tests.support.command import Command

ROUNDS = 11
LIMIT = 2
# The page's own clock, from the start of its navigation until the screen has its content.
NOTE_WHEN_DRAWN = """
window.drawn = new Promise((resolve) => {
  const look = () => document.querySelector("article, a.row") && resolve(performance.now());
  new MutationObserver(look).observe(document, { childList: true, subtree: true });
});
"""


class Site:
    """A served project with that many runs, of which five wait for an answer."""

    def __init__(self, scratch, model, size, stack):
        project = scratch / f"project{size}"
        project.mkdir()
        command = Command(project)
        stack.callback(command.close)
        env = isolated_env(scratch / "home", model)
        server = command.start("serve", "--port", "0", env=env)
        threading.Thread(target=server.stderr.read, daemon=True).start()
        self.url, self.token = server.stdout.readline().split()[-1].split("#token=")
        self.client = Client(self.url, self.token)
        model.add(*[call("ask_human", question="Which tea?")] * 5, "An answer.")
        for _run in range(6):
            list(self.client.start("assistant", "A question."))
        last = find_run("last", project).folder
        for number in range(size - 6):
            copy = last.with_name(f"{last.name}-{number}")
            copy.mkdir()
            for name in ("run.json", "transcript.jsonl"):
                shutil.copy(last / name, copy)

    def first_screen(self, browser, screen):
        """Milliseconds, in a signed-in browser that has nothing cached."""
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.add_init_script(f"localStorage['agentkit/token'] = '{self.token}';{NOTE_WHEN_DRAWN}")
        page.goto(f"{self.url}#/{screen}", wait_until="commit")
        milliseconds = page.evaluate("() => window.drawn")
        page.close()
        return milliseconds

    def turn(self, model, stalled):
        """Milliseconds for a reply of 10,000 pieces, beside that many clients that never read."""
        model.add("Hello.", reply("word " * 200_000, chunk_size=100))
        *_, first = self.client.start("assistant", "Hello.")
        address = ("127.0.0.1", int(self.url.rstrip("/").rpartition(":")[2]))
        head = f"Host: localhost\r\nAuthorization: Bearer {self.token}\r\n\r\n"
        with ExitStack() as stack:
            for _client in range(stalled):
                client = stack.enter_context(socket.create_connection(address))
                client.sendall(f"GET /v1/runs/{first.run}/events HTTP/1.1\r\n{head}".encode())
            began = time.perf_counter()
            *_, result = self.client.send(first.run, "More.")
            milliseconds = 1000 * (time.perf_counter() - began)
        assert result.status == "done"
        self.client.request("POST", "runs", first.run, "release")
        return milliseconds


def compare(name, measure, usual, hard, rounds=ROUNDS):
    samples = [(measure(usual), measure(hard)) for _round in range(rounds)]
    small, large = map(statistics.median, zip(*samples, strict=True))
    print(f"{name:44}{small:7.0f} ms{large:7.0f} ms{large / small:6.2f}×", flush=True)
    return large / small


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model, ExitStack() as stack:
        few, many = (Site(Path(scratch), model, size, stack) for size in (100, 10_000))
        with chromium() as browser:
            ratios = [
                compare(
                    "Inbox: 100 runs, 10,000",
                    lambda site: site.first_screen(browser, "inbox"),
                    few,
                    many,
                ),
                compare(
                    "Runs: 100 runs, 10,000",
                    lambda site: site.first_screen(browser, "runs"),
                    few,
                    many,
                ),
            ]
        compare("A turn: no stalled client, 20", lambda count: few.turn(model, count), 0, 20, 5)
    if max(ratios) > LIMIT:
        sys.exit(f"The first screen is over the limit of {LIMIT}.")


if __name__ == "__main__":
    main()
