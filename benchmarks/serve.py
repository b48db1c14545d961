"""20 conversations at once, and then 500 runs: is any crossed or lost, and is anything left?

From the repository's root: `python -m benchmarks.serve`.
"""

import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agentkit.client import Client
from agentkit.testing import ScriptedModel
from agentkit.testing.rehearsal import isolated_env
from tests.support.command import Command, wait_for
from tests.support.engines import engines_of

SPARES = 2
"""One for the next run, and one for the run that was let go last."""


def echo_history(request):
    """Answer with every tag that the request holds, so that a crossed conversation shows."""
    said = (str(m["content"]) for m in request["messages"] if m["role"] == "user")
    return " ".join(re.findall(r"tag-\d+-\d", "".join(said)))


def converse(client, number, turns):
    tags, run = [], None
    for turn in range(turns):
        tags.append(f"tag-{number}-{turn}")
        *_, result = client.send(run, tags[-1]) if run else client.start("assistant", tags[-1])
        run = result.run
        if result.text != " ".join(tags):
            return False
    return True


def megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main():
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel([echo_history] * 600) as model:
        (project := Path(scratch, "project")).mkdir()
        agentkit, socket = Command(project), f"{scratch}/socket"
        env = isolated_env(Path(scratch, "home"), model)
        server = agentkit.start("serve", "--socket", socket, "--idle", "2", env=env)
        server.stdout.readline()
        client = Client(f"unix:{socket}")
        with ThreadPoolExecutor(21) as pool:
            pool.submit(server.stderr.read)
            right = sum(pool.map(lambda n: converse(client, n, 3), range(20)))
            print(f"20 conversations of 3 turns at once: {right} right")
            for hundred in range(1, 6):
                began = time.monotonic()
                with ThreadPoolExecutor(4) as few:
                    right = sum(few.map(lambda n: converse(client, n, 1), range(100)))
                seconds = time.monotonic() - began
                wait_for(lambda: len(engines_of(server)) <= SPARES)
                size = megabytes(server.pid)
                print(f"{hundred}00 runs: {right} right, {seconds:.0f} s, {size:.0f} MB")
            agentkit.close()


if __name__ == "__main__":
    main()
