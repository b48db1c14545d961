"""A seed fixes the story, the fault and its moment, though not the machine's timing."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from agentkit.runs import find_run
from tests.faults.relay import CUTS, MALFORMATIONS, relay
from tests.faults.story import answer_to, children_of
from tests.support.api_rules import INVALID_SIGNATURE


@pytest.mark.seeds(short=3, full=20)
def test_with_no_fault_a_story_replays_with_no_difference(seed, story, agentkit):
    story.begin()
    story.end()
    story.check_recovery()
    found = agentkit.json("runs", "replay", "last")
    assert found["compared"] == found["calls"] >= 4


@pytest.mark.seeds(short=9, full=240)
def test_a_kill(seed, story):
    story.begin()
    story.await_a_moment()
    children = children_of(story.host.pid)
    engines = [pid for pid, name in children.items() if name != "sh"]
    # With the watchdog gone too, it is as after a power cut.
    victims = [[story.host.pid], engines or [story.host.pid], [*children, story.host.pid]][seed % 3]
    for pid in victims if story.host.poll() is None else ():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    result = story.end()
    print(story.kind, story.host.returncode, result)
    story.check_recovery()


@pytest.mark.seeds(short=4, full=80)
def test_two_racing_answers(seed, story):
    run, rivals = story.begin_race()
    victims = [[], ["yes"], ["no"], ["yes", "no"]][seed % 4]
    # The moments that matter begin when one of the two has been recorded.
    while not (run.folder / "answer.json").exists() and (run.folder / "question.json").exists():
        time.sleep(0.002)
    time.sleep(story.chance.uniform(0, 1.5) ** 3)
    for word in victims:
        rivals[word].kill()
    said = {word: rival.communicate()[1] for word, rival in rivals.items()}

    now = find_run(run.id, story.project)
    used = [entry["meaning"] for entry in now.transcript() if entry["type"] == "answer"]
    (winner,) = {*used, *([now.answer.text] if now.answer else [])}
    for word, rival in rivals.items():
        print(word, rival.returncode)
        assert "Traceback" not in said[word]
        assert rival.returncode in (-9, 0 if word == winner else 2), said[word]
        assert rival.returncode != 2 or f"answered: {winner} (" in said[word]
    if winner == "yes":
        story.approve(run.question.detail)
    story.check_recovery()


@pytest.mark.seeds(short=3, full=90)
def test_a_full_disk(seed, agentkit, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mounted = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**23), "--tmpfs", disk]
    story = [sys.executable, "-m", "tests.faults.full_disk", str(seed), disk, tmp_path]
    subprocess.run([*mounted, *story], check=True)


def spoilt(story, spoil):
    spare = 0 if story.kind == "answer" else story.chance.randrange(3)
    with relay(story.model.url, spoil, story.chance, spare=spare) as url:
        story.begin(ANTHROPIC_BASE_URL=url)
        result = story.end()
    print(story.kind, result)
    return result


@pytest.mark.seeds(short=2, full=40)
def test_a_cut_stream(seed, story):
    result = spoilt(story, CUTS[seed % len(CUTS)])
    assert result["status"] != "done" or result["text"] == answer_to("turn-2")
    story.check_recovery()


@pytest.mark.seeds(short=4, full=110)
def test_a_malformed_event(seed, story, api_rules):
    spoilt(story, MALFORMATIONS[seed % len(MALFORMATIONS)])
    story.check_recovery()
    # Thinking that was spoilt on its way is rightly refused, and the run has got past that.
    api_rules.refusals = [words for words in api_rules.refusals if INVALID_SIGNATURE not in words]
