"""The story on a Chat Completions server, with a fault in the middle of one of its replies."""

import os
import random
import signal
import time

import pytest

from tests.faults.relay import CUTS, relay
from tests.faults.story import Story, answer_to, children_of


@pytest.fixture
def story(seed, agentkit, project, scratch, chat):
    story = Story(random.Random(seed), project, scratch, chat)
    story.delegates = False  # That server keeps one script for all agents.
    return story


def play(story, cut, meanwhile=None):
    spare = 0 if story.kind == "answer" else story.chance.randrange(3)
    with relay(story.model.root, cut, story.chance, spare=spare, meanwhile=meanwhile) as url:
        story.begin(AGENTKIT_PROVIDER__BASE_URL=f"{url}/v1")
        result = story.end()
    print(story.kind, result)
    return result


@pytest.mark.seeds(short=1, full=16)
def test_a_kill_during_a_reply(seed, story):
    def kill():
        time.sleep(story.chance.uniform(0, 0.05))
        engines = [pid for pid, name in children_of(story.host.pid).items() if name != "sh"]
        for pid in engines if seed % 4 == 3 else [story.host.pid]:
            os.kill(pid, signal.SIGKILL)

    result = play(story, CUTS[seed % len(CUTS)], kill)
    assert result["status"] == "failed" if seed % 4 == 3 else result is None
    story.check_recovery()


@pytest.mark.seeds(short=1, full=16)
def test_a_cut_reply(seed, story):
    result = play(story, CUTS[seed % len(CUTS)])
    assert result["status"] in ("done", "parked")
    assert result["status"] == "parked" or result["text"] == answer_to("turn-2")
    story.check_recovery()
