"""Kills round a spare engine: as it starts, waits, is taken, and is replaced."""

import os
import random
import signal
import time
from contextlib import suppress

import pytest

from agentkit.runs import list_runs
from tests.faults.story import processes_using
from tests.support.command import wait_for
from tests.support.engines import await_engine


def answer(request):
    return "Done."


@pytest.mark.seeds(short=2, full=30)
def test_no_spare_outlives_its_server(seed, scratch, serve, agentkit, model, project):
    chance = random.Random(seed)
    model.add(*[answer] * 3)
    served = serve("shop", "--spares", "2")
    await_engine(served.process)
    if seed % 3:
        turn = served.client.start("shop", "Go.")
    if seed % 3 == 2:
        *_, result = turn
        served.client.request("POST", "runs", result.run, "release")
    time.sleep(chance.uniform(0, 0.6))
    served.process.send_signal([signal.SIGKILL, signal.SIGTERM][seed % 2])
    served.process.wait(30)

    wait_for(lambda: not processes_using(scratch))
    # A kill just before the watchdog starts may leave a folder, but one with nothing in it yet.
    assert list(scratch.glob("agentkit-*/*.md")) == []
    for run in list_runs(project):
        assert agentkit.json("resume", run.id, "Go on.")["text"] == "Done."


@pytest.mark.seeds(short=2, full=30)
def test_a_kill_of_the_spare_as_it_is_taken(seed, serve, model):
    chance = random.Random(seed)
    model.add(*[answer] * 3)
    served = serve("shop", "--spares", "1")
    spare = await_engine(served.process)
    time.sleep(chance.uniform(0, 0.4))
    is_killed_first = seed % 2
    if is_killed_first:
        os.kill(spare, signal.SIGKILL)
    turn = served.client.start("shop", "Go.")
    if not is_killed_first:
        time.sleep(chance.uniform(0, 0.1))
        with suppress(ProcessLookupError):
            os.kill(spare, signal.SIGKILL)

    *_, result = turn
    assert result.status == "done" or "The engine stopped" in result.error
    assert result.status == "done" or not is_killed_first
    served.client.request("POST", "runs", result.run, "release")
    *_, result = served.client.send(result.run, "Go on.")
    assert result.text == "Done."
