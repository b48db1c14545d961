"""Every route answers every kind of holder, and of two that race exactly one wins."""

import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import combinations, cycle

import pytest

from agentkit import StaleQuestionError, inbox
from agentkit.testing import call
from tests.inbox import holders
from tests.inbox.holders import HOLDERS
from tests.inbox.routes import ROUTES, Command
from tests.support.command import wait_for
from tests.support.shop import ledger

WITH_NO_PROCESS = (holders.parked, holders.subagent)
# Each pair races once, and the holders take turns.
RACES = list(zip(combinations(ROUTES, 2), cycle(HOLDERS), strict=False))


def name(value):
    if isinstance(value, tuple):
        return "-".join(map(name, value))
    return value.__name__


def recorded_answers(site, run):
    transcript = inbox.find(run.id, site.project).transcript()
    return [entry for entry in transcript if entry["type"] == "answer"]


def resume(site, run):
    site.agentkit.start("resume", run.id, "--output", "json").communicate(timeout=100)


def finished(site, run):
    wait_for(lambda: inbox.find(run.id, site.project).status == "done")
    return recorded_answers(site, run)


@pytest.mark.parametrize("holder", HOLDERS, ids=name)
@pytest.mark.parametrize("route", ROUTES, ids=name)
def test_a_no_and_then_a_yes(site, route, holder):
    began = datetime.now(UTC)
    holder(site, [call("order", item="gin"), call("order", item="tea")])
    route = route(site)

    for item, word, opposite in (("gin", "no", "yes"), ("tea", "yes", "no")):
        run = site.asking(item)
        assert (run.question.tool, run.question.arguments) == ("order", {"item": item, "takes": 0})
        assert route.answer(run, word, ready=lambda: None) is None
        with pytest.raises(StaleQuestionError, match=rf"answered: {word} \({route.by}, "):
            inbox.answer(run, opposite)
        if holder in WITH_NO_PROCESS and not route.resumes:
            resume(site, run)

    no, yes = finished(site, run)
    assert ledger(site.project) == ["order tea"]
    assert [(entry["meaning"], entry["by"]) for entry in (no, yes)] == [
        ("no", route.by),
        ("yes", route.by),
    ]
    assert began < datetime.fromisoformat(no["answered"]) < datetime.fromisoformat(yes["answered"])
    assert "The person said no" in site.model.sent
    assert inbox.waiting(site.project) == []


@pytest.mark.parametrize(("pair", "holder"), RACES, ids=name)
def test_a_race(site, pair, holder):
    holder(site, [call("order", item="tea")])
    chance = random.Random(name(pair))
    words = chance.sample(["yes", "no"], 2)
    routes = dict(zip(words, [route(site) for route in pair], strict=True))
    run = site.asking("tea")
    both_ready = threading.Barrier(2, timeout=60)
    # A command has yet to start when it is ready, so its rival waits for about as long.
    head_start = chance.uniform(0, 0.8) if any(issubclass(r, Command) for r in pair) else 0

    def answer(word):
        def ready():
            both_ready.wait()
            if not isinstance(routes[word], Command):
                time.sleep(head_start)

        return routes[word].answer(run, word, ready)

    with ThreadPoolExecutor() as pool:
        refusals = dict(zip(words, pool.map(answer, words), strict=True))
    told = [word for word in words if routes[word].is_told]
    winners = [word for word in told if refusals[word] is None] or list(set(words) - set(told))
    (winner,) = winners
    if holder in WITH_NO_PROCESS and not routes[winner].resumes:
        resume(site, run)

    (recorded,) = finished(site, run)
    assert (recorded["meaning"], recorded["by"]) == (winner, routes[winner].by)
    assert ledger(site.project) == (["order tea"] if winner == "yes" else [])
    for loser in set(told) - {winner}:
        assert f"It was answered: {winner} ({routes[winner].by}, " in refusals[loser]


RIVAL = """
import sys
from agentkit import Answer, StaleQuestionError, inbox

(run,) = inbox.waiting()
print("ready", flush=True)
sys.stdin.readline()
try:
    inbox.answer(run, Answer(sys.argv[1], by=sys.argv[2]))
except StaleQuestionError as refusal:
    sys.exit(str(refusal))
"""


@pytest.mark.parametrize("holder", [holders.parked, holders.waiting, holders.job], ids=name)
def test_of_eight_processes_at_the_same_instant_one_wins(site, holder):
    holder(site, [call("order")])
    site.asking()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    rivals = {}
    for number, word in enumerate(["yes", "no"] * 4):
        line = [sys.executable, "-c", RIVAL, word, f"rival{number}"]
        rivals[f"{word} (rival{number}"] = subprocess.Popen(
            line, cwd=site.project, text=True, **pipes
        )
    for rival in rivals.values():
        assert rival.stdout.readline() == "ready\n"
    for rival in rivals.values():
        print(file=rival.stdin, flush=True)

    refusals = {said: rival.communicate()[1] for said, rival in rivals.items()}
    (winner,) = [said for said, refusal in refusals.items() if not refusal]
    assert all(winner in refusal for refusal in refusals.values() if refusal)
