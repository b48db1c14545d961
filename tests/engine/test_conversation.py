import itertools
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from claude_agent_sdk.testing import run_session_store_conformance

import agentkit
from agentkit.engine.conversation import ConversationStore
from agentkit.project.files.scratch import Scratch, sweep
from agentkit.project.secrets.scrub import Scrubber
from agentkit.runs import find_run
from agentkit.testing import call
from tests.support.command import wait_for
from tests.support.sessions import Plain, in_loop


class RunPerKey:
    """A store holds one run, so each of the suite's projects and sessions gets a folder."""

    def __init__(self, root):
        self.root = root

    def store(self, key):
        return ConversationStore(self.root / key["project_key"] / key["session_id"], Scrubber({}))

    async def append(self, key, entries):
        await self.store(key).append(key, entries)

    async def load(self, key):
        return await self.store(key).load(key)

    async def list_subkeys(self, key):
        return await self.store(key).list_subkeys(key)


@in_loop
async def test_the_store_passes_the_sdks_conformance_suite(tmp_path):
    numbers = itertools.count()
    await run_session_store_conformance(lambda: RunPerKey(tmp_path / str(next(numbers))))


def test_a_conversation_that_cannot_be_saved_fails_the_run(project, model):
    class Breaking(Plain):
        @agentkit.tool(effect="read")
        async def break_it(self):
            file = self.run.folder / "conversation.jsonl"
            file.unlink(missing_ok=True)
            file.symlink_to("/dev/full")

    model.add(call("break_it"), "Fine.")
    result = agentkit.run(Breaking, "Go.", project=project)
    assert result.status == "failed"
    assert "No space left" in result.error


def test_a_sweep_removes_abandoned_scratch_folders_and_no_live_one():
    live = Scratch()
    abandoned = live.path.with_name(live.path.name + "-abandoned")
    abandoned.mkdir()
    (abandoned / "held").touch()
    sweep()
    assert (live.path.exists(), abandoned.exists()) == (True, False)
    live.remove(engine_exited=True)
    assert not live.path.exists()


def test_a_conversation_that_the_engine_cannot_write_fails_the_run(project, model, scratch):
    class Breaking(Plain):
        @agentkit.tool(effect="read")
        def break_it(self):
            for file in wait_for(lambda: list(scratch.glob("*/config/projects/*/*.jsonl"))):
                file.unlink()
                file.symlink_to("/dev/full")

    model.add(call("break_it"), "Fine.")
    result = agentkit.run(Breaking, "Go.", project=project)
    assert (result.status, f"room in {scratch}" in result.error) == ("failed", True)


def spread_out(file):
    """Make it as if each entry came 8 s after the last. The engine mends only a shorter gap."""
    entries = [json.loads(line) for line in file.read_text().splitlines()]
    for age, entry in enumerate(reversed(entries)):
        if "timestamp" in entry:
            moment = datetime.now(UTC) - timedelta(seconds=8 * age)
            entry["timestamp"] = f"{moment:%Y-%m-%dT%H:%M:%S}.000Z"
    file.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


@pytest.mark.parametrize("lost", ["One.", "Two.", "Second answer.", "did stock", "Third answer."])
def test_a_lost_line_takes_no_other_with_it(agentkit, project, model, lost):
    model.add(
        "First answer.", "Second answer.", call("stock"), "Third answer.", "Fourth.", "Fifth."
    )
    agentkit("run", "shop", "One.")
    agentkit("resume", "last", "Two.")
    agentkit("resume", "last", "Three.")
    file = find_run("last", project).folder / "conversation.jsonl"
    spread_out(file)
    file.write_text(file.read_text().replace(lost, '"'))

    assert "conversation.jsonl, line " in agentkit("resume", "last", "Four.").stderr
    assert "damaged" not in agentkit("resume", "last", "Five.").stderr
    story = [
        "One.",
        "First answer.",
        "Two.",
        "Second answer.",
        "Three.",
        "did stock",
        "Third answer.",
    ]
    for request in model.requests[-2:]:
        assert [said for said in story if said not in str(request["messages"])] == [lost]


def test_a_tool_that_forks_does_not_hold_up_the_end(project, model):
    class Forking(Plain):
        @agentkit.tool(effect="read")
        def fork(self):
            self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
            return self.pool.submit(abs, -1).result()

        def close(self):
            self.pool.shutdown()

    model.add(call("fork"), "Fine.")
    assert agentkit.run(Forking, "Go.", project=project).text == "Fine."
