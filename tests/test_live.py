"""Real work by a real model: that of the environment, or of the user's own config."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.command import Command
from tests.test_docs import TUTORIAL, blocks

SECONDS = 1200
pytestmark = [pytest.mark.live, pytest.mark.timeout(2 * SECONDS)]

SOUND = """\
def average(prices):
    return sum(prices) / len(prices)
"""


@pytest.fixture
def project():
    """At a short path: a small model cannot copy the other tests' awkward one."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture
def work(project, install, monkeypatch):
    """Runs a command beside the tutorial's agent, and returns its calls and its result."""
    install("shop", blocks(TUTORIAL, "python")[0])
    (project / "agentkit.toml").write_text(blocks(TUTORIAL, "toml")[1])
    monkeypatch.setenv("SHOP_TOKEN", "s3cret-token")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    monkeypatch.setenv("AGENTKIT_MAX_BUDGET_USD", "0.25")
    agentkit = Command(project, timeout=SECONDS)

    def work(*args, **options):
        began = time.monotonic()
        lines = agentkit(*args, "--output", "jsonl", **options).stdout.splitlines()
        *events, result = map(json.loads, lines)
        calls = [(one["tool"], one["status"]) for one in events if one["type"] == "tool_result"]
        seconds = time.monotonic() - began
        print(f"\n{args}: {seconds:.0f} s, {result['usage']}\n{calls}\n{result['text']}")
        return calls, result

    return work


def test_a_look_up(work):
    for item, units in [("coffee", "40"), ("tea", "2")]:  # The second can use a server's cache.
        calls, result = work("run", "shop", f"How many units of {item} are on the shelf?")
        assert ("stock", "ok") in calls
        assert units in result["text"]


def test_a_park_and_its_answer(work):
    _calls, parked = work("run", "shop", "Order 8 units of tea.", code=5)
    assert parked["question"]["arguments"] == {"item": "tea", "units": 8}
    calls, result = work("answer", "last", "yes")
    assert calls.count(("order", "ok")) == 1
    assert "s3cret-token" not in result["text"]


def test_a_file_read(work, project):
    (project / "notes.txt").write_text("The door code is 4815.\n")
    calls, result = work("run", "assistant", "Read notes.txt. What is the door code?")
    assert ("Read", "ok") in calls
    assert "4815" in result["text"]


def test_a_review(work, project):
    (project / "prices.py").write_text(SOUND)
    for command in (["init"], ["add", "prices.py"]):
        subprocess.run(["git", *command], cwd=project, check=True, capture_output=True)
    (project / "prices.py").write_text(SOUND.replace("len(prices)", "0"))
    diff = subprocess.run(["git", "diff"], cwd=project, check=True, capture_output=True).stdout
    _calls, result = work("run", "review", input=diff)
    assert "prices.py" in [finding["file"] for finding in result["data"]["findings"]]
