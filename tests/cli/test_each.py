import json
import re
import signal
import subprocess

import pytest

from agentkit.runs import list_runs
from agentkit.testing import call, failure, reply
from tests.support.command import processes_in, wait_for
from tests.support.shop import TOKEN, ledger

EACH = ("run", "shop", "Look.", "--each")


def line_of(request):
    return re.findall(r"<input>\\n(.*?)\\n</input>", json.dumps(request["messages"]))[0]


def playing(model, **steps):
    """Each line's own replies, in turn. When they run out, the answer names the line."""

    def answer(request):
        own = steps.get(line_of(request), [])
        return own.pop(0) if own else f"Saw {line_of(request)}."

    model.add(*[answer] * 60)


def results(text):
    return [json.loads(line) for line in text.splitlines()]


def column(done, key):
    return [result[key] for result in results(done.stdout)]


def test_results_keep_the_order_of_the_input_however_it_was_saved(agentkit, model, project):
    playing(model, a=[reply("Slow.", delay=1.5)])
    lines = f"\ufeffa\r\n\r\n/clear\r\n{TOKEN}\r\n".encode()
    done = agentkit(*EACH, "--jobs", 3, input=lines)
    assert column(done, "text") == ["Slow.", "Saw /clear.", "Saw [secret:token]."]
    assert column(done, "line") == [1, 3, 4]
    assert set(column(done, "run")) == {run.id for run in list_runs(project)}
    assert done.stderr == "3 done · $0.0012\n"


def test_one_failure_stops_no_other_and_only_it_is_tried_again(agentkit, model, project):
    outage = [failure(400, "No good.", times=1)] * 30
    playing(model, b=outage, c=[call("order")])
    first = agentkit(*EACH, input="a\nb\nc\nd", code=3)
    assert column(first, "status") == ["done", "provider_error", "parked", "done"]
    assert re.search("Line 2: .*No good", first.stderr)

    outage.clear()
    agentkit(*re.search("Line 3: To answer: agentkit (.*)", first.stderr)[1].split())
    model.requests.clear()
    again = agentkit(*EACH, "--continue", input="a\nb\nc\nd")
    assert column(again, "text") == ["Saw a.", "Saw b.", "Saw c.", "Saw d."]
    assert column(again, "run") == column(first, "run")
    assert sorted(map(line_of, model.requests)) == ["b"]
    assert ledger(project) == ["order tea"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_stopped_batch_repeats_no_line_and_no_call(number, agentkit, model, project):
    playing(model, a=[call("note"), reply("Never.", delay=100)], c=[reply("Never.", delay=100)])
    process = agentkit.start(*EACH, "--jobs", 2, stdin=subprocess.PIPE)
    process.stdin.write("a\nb\nc\nd\n")
    process.stdin.close()
    wait_for(lambda: len(model.requests) == 4)
    assert "under way" in agentkit(*EACH, input="a\nb\nc\nd\n", code=2).stderr
    process.send_signal(number)
    if number == signal.SIGTERM:
        statuses = [result["status"] for result in results(process.stdout.read())]
        assert (statuses, process.wait()) == (["interrupted", "done", *["interrupted"] * 2], 143)
    wait_for(lambda: not processes_in(project))

    model.requests.clear()
    assert "cut off earlier" in agentkit(*EACH, input="a\nb\nc\nd\n", code=2).stderr
    again = agentkit(*EACH, "--continue", input="a\nb\nc\nd\n")
    assert column(again, "text") == ["Saw a.", "Saw b.", "Saw c.", "Saw d."]
    assert sorted(map(line_of, model.requests)) == ["a", "c", "d"]
    assert (ledger(project), len(list(list_runs(project)))) == (["note tea"], 4)


def test_the_budget_is_for_all_lines_and_all_tries(agentkit, model):
    model.add(*[reply("Dear.", input_tokens=0, output_tokens=100_000)] * 5)
    batch = (*EACH, "--jobs", 1, "--max-budget")
    first = agentkit(*batch, 2.5, input="a\nb\nc\nd\ne\n", code=4)
    assert column(first, "status")[:2] + column(first, "status")[3:] == ["done"] * 2 + ["limit"] * 2
    assert "raise --max-budget" in first.stderr
    agentkit(*EACH, "--continue", input="a\nb\nc\nd\ne\n", code=4)
    assert len(model.requests) == 3
    model.add("Cheap.")
    assert set(column(agentkit(*batch, 9, "--continue", input="a\nb\nc\nd\ne\n"), "status")) == {
        "done"
    }


def test_runs_at_once_share_the_budget(agentkit, model):
    model.add(*[reply(call("stock"), input_tokens=0, output_tokens=10_000, delay=0.2)] * 99)
    done = agentkit(*EACH, "--max-budget", 2, input="a\nb\nc\nd\n", code=4)
    assert column(done, "status") == ["limit"] * 4
    # On its own, each run would have spent it all.
    assert 0.5 < sum(usage["cost_usd"] for usage in column(done, "usage")) < 3


def test_the_last_run_at_work_counts_what_the_others_spent(agentkit, model):
    step = reply(call("stock"), input_tokens=0, output_tokens=10_000, delay=0.2)
    playing(model, a=[reply("Dear.", input_tokens=0, output_tokens=190_000)], b=[step] * 30)
    done = agentkit(*EACH, "--max-budget", 2, input="a\nb\n", code=4)
    assert sum(usage["cost_usd"] for usage in column(done, "usage")) < 3


def test_a_closed_output_stops_the_batch_and_a_closed_stderr_does_not(agentkit, model):
    playing(model, a=[call("order")])
    for closed, code in (("stderr", None), ("stdout", 141)):
        process = agentkit.start(*EACH, "--jobs", 1, "--restart", stdin=subprocess.PIPE)
        getattr(process, closed).close()
        process.stdin.write("a\nb\nc\n")
        process.stdin.close()
        assert process.wait() == code if code else len(results(process.stdout.read())) == 3


@pytest.mark.parametrize(
    ("args", "lines", "says"),
    [
        (["run", "shpo", "--each"], "a\n", "Did you mean 'shop'"),
        ([*EACH, "--attach", "absent.txt"], "a\n", "Cannot attach"),
        ([*EACH, "--continue"], "a\n", "No batch here"),
        ([*EACH, "--no-stdin"], "a\n", "Pipe some in"),
        (EACH, "\n \n", "Pipe some in"),
        ([*EACH, "--jobs", "65"], "a\n", "64"),
        ([*EACH, "--max-budget", "0"], "a\n", "greater than 0"),
        (["run", "shop", "Hi.", "--jobs", "2"], "", "go with --each"),
        (EACH, "a\n" * 100_001, "up to 100,000 lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_reported_before_any_line_runs(args, lines, says, agentkit, model):
    assert says in agentkit(*args, input=lines, code=2).stderr
    assert model.requests == []


def test_a_terminal_gets_a_bar(terminal, model):
    playing(model, b=[reply("Slow.", delay=2)])
    screen = terminal(*EACH, before=r"printf 'a\nb\n' |")
    screen.wait(lambda: "1/2" in screen.visible and "Saw a." in screen.text.replace("\n", ""))
    assert screen.finish() == 0
    assert ("2 done" in screen.text, "━" in screen.text) == (True, False)


def test_pruning_removes_the_record_of_a_batch(agentkit, model, project):
    playing(model)
    agentkit(*EACH, input="a\n")
    agentkit("runs", "prune", "--older-than", 0, "--keep", 1)
    assert column(agentkit(*EACH, "--continue", input="a\n"), "text") == ["Saw a."]
    agentkit("runs", "prune", "--older-than", 0)
    assert {path.parent.name for path in project.glob(".agentkit/*/*")} == {"spending"}
