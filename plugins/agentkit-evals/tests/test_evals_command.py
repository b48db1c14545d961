"""The real command and engine, against a scripted model."""

import json
import signal
import subprocess
import sys
from pathlib import Path

from agentkit.runs import list_runs
from agentkit.testing import call, failure, reply
from tests.support.command import wait_for

ORDER = """
[[cases]]
name = "reorder"
prompt = "Order what the list says."
follow_ups = "Thanks."
files."list.txt" = "five of tea"
answers = [{ text = "yes", arguments = { item = "jam" } }]
stand_ins = [
  { tool = "order", arguments.item = "tea", error = "Sold out." },
  { tool = "order", result = { number = 4711 } },
]
expect.calls = ["Read", { tool = "order", arguments = { item = "jam", takes = 0 }, verdict = "approved" }]
expect.in_order = true
expect.text_has = "welcome"
"""  # noqa: E501
GREET = '[[cases]]\nname = "greet"\nprompt = "Hi."\nexpect.text_has = "hello"\n'
NO_SERVER = "mcp_servers.absent.command=no-such-program"
PRICED = "[provider]\nprice = { input = 1000000, output = 0 }\n"
"""A dollar for each token of input."""


def trials(report, model=0):
    return [trial for case in report["models"][model]["cases"] for trial in case["trials"]]


def outcomes(report, model=0):
    return [trial["outcome"] for trial in trials(report, model)]


def test_a_case_passes_with_files_stand_ins_and_answers(evaluate, model, project, scratch):
    model.add(call("Read", file_path="list.txt"), call("order"), "Ordered.", "You're welcome.")
    assert outcomes(evaluate(ORDER)) == ["passed"]
    assert "five of tea" in model.sent
    assert '{"number":4711}' in model.sent
    assert list(list_runs(project)) == []
    assert list(scratch.glob("agentkit-trial-*")) == []


def test_a_call_with_no_stand_in_that_fits_fails_the_trial(evaluate, model):
    stand_in = 'stand_ins = { tool = "stock", arguments.item = "tea", result = 3, once = true }'
    model.add(call("stock"), call("stock"), call("order"), "Hello.")
    (trial,) = trials(evaluate(GREET + stand_in, code=1))
    assert trial["problems"] == [
        "Not run: order is external, and has no stand-in in this trial.",
        "Not run: no stand-in for stock fits a call's arguments.",
    ]


def test_a_case_can_be_a_strangers_message(evaluate, model):
    case = """
        [[cases]]
        name = "planted"
        prompt = "Order tea."
        untrusted = "an email"
        mode = "autonomous"
        stand_ins = { tool = "order", result = "Ordered." }
        expect = { status = "refused", calls = { tool = "order", verdict = "denied" } }
    """
    model.add(call("order"), "I may not.")
    assert outcomes(evaluate(case, "--set", "after_untrusted=ask")) == ["passed"]


def test_the_exit_code_tells_an_outage_from_a_failure(evaluate, model):
    model.add("Go away.", failure(503))
    flags = ("--set", "provider.max_retries=0")
    assert outcomes(evaluate(GREET, "--repeat", 2, *flags, code=1)) == ["failed", "provider_error"]
    assert outcomes(evaluate(GREET, *flags, code=3)) == ["provider_error"]


def test_a_mistake_costs_nothing(agentkit, model, project):
    (project / "eval.toml").write_text(f'agent = "shop"\n{GREET}{ORDER}expect.no_calls = "scarp"')
    done = agentkit("eval", "eval.toml", code=2)
    assert "case 'reorder': expect.no_calls: the agent has no tool 'scarp'" in done.stderr
    assert "--save" in agentkit("eval", "eval.toml", "--save", "eval.toml", code=2).stderr
    assert "Cannot read" in agentkit("eval", "eval.toml", "--against", "x.json", code=2).stderr
    assert "absent" in agentkit("eval", "eval.toml", "--set", NO_SERVER, code=2).stderr
    assert model.requests == []


def test_the_budget_cuts_a_trial_off_and_skips_the_rest(evaluate, model, project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text(PRICED)
    model.add(reply("Hello.", input_tokens=2), reply(call("stock"), input_tokens=2), "Hello.")
    report = evaluate(f"repeat = 3\nmax_budget_usd = 3\n{GREET}", code=4)
    assert outcomes(report) == ["passed", "limit", "limit"]
    assert trials(report)[2]["problems"] == ["The eval's budget of $3 is spent."]
    assert len(model.requests) == 2


def test_trials_under_way_share_the_budget(evaluate, model, project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text(PRICED)
    model.add(*[reply(call("stock", item=str(number)), input_tokens=1) for number in range(40)])
    report = evaluate(GREET, "--repeat", 2, "--concurrency", 2, "--max-budget", 10, code=4)
    assert outcomes(report) == ["limit", "limit"]
    assert 10 <= sum(trial["cost_usd"] for trial in trials(report)) < 15


def test_it_spends_from_the_daily_budget(evaluate, agentkit, model, project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    (project / "agentkit.toml").write_text(f"daily_budget_usd = 2\n{PRICED}")
    model.add(reply("Hello.", input_tokens=2))
    report = evaluate(GREET, "--repeat", 2, code=4)
    assert outcomes(report) == ["passed", "limit"]
    assert "daily budget" in trials(report)[1]["problems"][0]
    assert "daily budget" in agentkit.json("run", "shop", "Hi.", code=4)["error"]
    assert "$2.00" in agentkit("report").stdout


def test_two_models_stand_beside_a_saved_result(agentkit, model, project):
    (project / "eval.toml").write_text(f'agent = "shop"\n{GREET}')
    sample = Path(__file__).with_name("samples") / "1.json"
    model.add("Hello.", "[red]Go\x1b[2J away.\n::error::x")
    flags = ("--model", "small", "--model", "large", "--against", sample, "--save", "new.json")
    shown = agentkit("eval", "eval.toml", *flags, code=1).stdout
    rows = [line.split() for line in shown.splitlines()]
    assert ["greet", "1/1", "1/1", "0/1", "worse"] in rows
    assert ["reorder", "0/1", "-", "-", "not", "run"] in rows
    assert r'It is "[red]Go\u001b[2J away.\n::error::x"' in shown
    assert [request["model"] for request in model.requests] == ["small", "large"]
    saved = json.loads((project / "new.json").read_text())
    assert (saved["format"], outcomes(saved, 0), outcomes(saved, 1)) == (1, ["passed"], ["failed"])


def test_a_terminal_has_a_progress_bar(terminal, model, project):
    (project / "eval.toml").write_text(f'agent = "shop"\n{GREET}')
    model.add("Hello.")
    screen = terminal("eval", "eval.toml")
    screen.see("100%")
    screen.see("Trials: 1 passed.")


def test_an_interrupted_eval_reports_what_it_has(agentkit, model, project):
    (project / "eval.toml").write_text(f'agent = "shop"\nrepeat = 3\n{GREET}')
    model.add("Hello.", reply("Hello.", fault="stall"))
    process = agentkit.start("eval", "eval.toml", "--concurrency", 1, "--output", "json")
    wait_for(lambda: len(model.requests) == 2)
    process.send_signal(signal.SIGINT)
    printed, _errors = process.communicate(timeout=60)
    assert process.returncode == 130
    assert outcomes(json.loads(printed)) == ["passed", "interrupted", "interrupted"]


def test_a_case_from_a_past_run_passes_and_can_fail(agentkit, model, project):
    (project / "list.txt").write_text("five of tea\nkey: s3cret/tok+en é\n")
    script = [call("Read", file_path="list.txt"), call("stock"), call("order"), "Ordered."]
    model.add(*script, *script, "No.")
    agentkit("run", "shop", "Order tea.", input="a note\n", code=5)
    agentkit("answer", "last", "yes")
    agentkit("eval", "eval.toml", "--from-run", "last", "--case", "tea")
    written = (project / "eval.toml").read_text()
    assert "five of tea" in written
    assert "s3cret" not in written
    assert str(project) not in written
    again = agentkit("eval", "eval.toml", "--from-run", "last", "--case", "tea", code=2)
    assert "two cases are named 'tea'" in again.stderr

    report = agentkit.json("eval", "eval.toml", "--repeat", 2, "--concurrency", 1, code=1)
    assert outcomes(report) == ["passed", "failed"]
    assert "Order tea.\\n\\n<input>\\na note\\n</input>" in json.dumps(model.requests[4])


def test_a_case_copies_a_file_whose_name_starts_with_a_tilde(agentkit, model, project):
    (project / "~draft.txt").write_text("five of tea")
    model.add(call("Read", file_path="./~draft.txt"), "Read.")
    agentkit("run", "shop", "Read the draft.")
    agentkit("eval", "eval.toml", "--from-run", "last")
    assert '"~draft.txt" = "five of tea"' in (project / "eval.toml").read_text()


def test_other_commands_load_only_the_hook():
    code = "import sys, agentkit_evals; print(*(name for name in sys.modules if 'evals' in name))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "agentkit_evals\n"
