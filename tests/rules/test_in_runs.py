"""Counts, "yes to calls like this" and the record of calls, on the real engine."""

import json

from agentkit import Answer, Session
from agentkit.runs.journal import TRANSCRIPT, whole_call
from agentkit.runs.lines import read_lines
from agentkit.testing import call, rehearse, reply
from agentkit.toolbox.builtin import ENGINE_PARAMETERS
from tests.support.command import REPO
from tests.support.sessions import finish, in_loop, statuses
from tests.support.trader import Trader


def tea(units=1, **more):
    return call("order", item="tea", units=units, **more)


@in_loop
async def test_times_counts_over_parallel_calls_resumes_and_forks(project, model):
    rules = {"allow": [{"tool": "order", "arguments": {"item": "tea"}, "times": 3}]}
    model.add(reply(tea(), tea(units="x"), tea(2)), "Two.")
    async with Session.open(Trader, project=project, rules=rules) as session:
        assert (await finish(session.send("Go."))).status == "done"
    for is_fork in (True, False):
        model.add(reply(tea(3), tea(4)))
        async with Session.resume(session.id, agent=Trader, project=project, fork=is_fork) as again:
            result = await finish(again.send("More."))
        assert (result.status, result.question.arguments["units"]) == ("parked", 4)


@in_loop
async def test_yes_to_calls_like_this_covers_what_it_showed_and_no_fork(project, model):
    model.add(tea(8))
    async with Session.open(Trader, project=project) as session:
        question = (await finish(session.send("Go."))).question
    assert question.options[3] == 'Yes to calls like this: order(item = "tea", 1 ≤ units ≤ 8)'

    model.add("Ordered.")
    async with Session.resume(session.id, agent=Trader, project=project) as session:
        assert (await finish(session.answer(Answer("similar")))).status == "done"
    assert question.options[3] in (session.agent.run.folder / "session.log").read_text()

    model.add(tea(5), tea(9), tea(5, note="Leave it outside"), "Done.", tea(5))
    reopening = {"agent": Trader, "project": project, "on_ask": "deny"}
    async with Session.resume(session.id, **reopening) as session:
        events = [event async for event in session.send("More.")]
    assert [one.status for one in events if one.type == "tool_result"] == ["ok", "denied", "denied"]
    model.add("Done.")
    async with Session.resume(session.id, fork=True, **reopening) as fork:
        assert len((await finish(fork.send("More."))).denials) == 1


@in_loop
async def test_a_question_file_cannot_show_one_rule_and_grant_another(project, model):
    model.add(tea(8), tea(5))
    async with Session.open(Trader, project=project) as session:
        await finish(session.send("Go."))
    path = session.agent.run.folder / "question.json"
    path.write_text(path.read_text().replace("\\u2264 8)", "\\u2264 2)"))
    async with Session.resume(session.id, agent=Trader, project=project) as session:
        result = await finish(session.answer(Answer("similar")))
    assert (result.status, result.question.arguments["units"]) == ("parked", 5)


@in_loop
async def test_a_changed_call_does_not_approve_the_rule_for_the_original(project, model):
    model.add(tea(500), tea(400))
    async with Session.open(Trader, project=project) as session:
        await finish(session.send("Go."))
        result = await finish(session.answer(Answer("similar", arguments={"units": 5})))
    assert "Ordered 5 of tea." in model.sent
    assert (result.status, result.question.arguments["units"]) == ("parked", 400)


def test_prefixes_and_the_fourth_option_by_its_number():
    rules = {
        "allow": [{"tool": "Bash", "prefix": "echo one"}],
        "ask": [{"tool": "Bash", "prefix": "rm"}],
    }
    lines = [
        "echo one two",
        "echo one; echo two",
        "echo three four",
        "echo three four",
        "rm a",
    ]
    script = [*(call("Bash", command=line) for line in lines), call("scrap", item="tea"), "Done."]

    class Wary(Trader):
        def effect_of(self, call):
            return "external" if call.tool == "Bash" else None

    run = rehearse(
        Wary, "Go.", script=script, rules=rules, answers=["no", "4", "no", "no"], strict=True
    )
    assert statuses(run) == ["ok", "denied", "ok", "ok", "denied", "denied"]
    assert [len(question.options) for question in run.questions] == [3, 4, 2, 2]


def test_a_call_is_recorded_whole_with_its_effect(project):
    text = "long " * 1000
    script = [call("jot", text=text), call("order", item="tea", units="2"), "Done."]
    run = rehearse(Trader, "Go.", script=script, project=project, answers=["yes"])
    folder = project / ".agentkit/runs" / run.result.run
    jot, order = [entry for entry in read_lines(folder / TRANSCRIPT) if entry["type"] == "call"]
    assert len(jot["arguments"]["text"]) < len(text)
    assert whole_call(folder, jot)["arguments"] == {"text": text}
    assert (jot["effect"], order["effect"]) == ("write", "external")
    assert order["received"] == {"item": "tea", "units": 2, "note": None}


def test_the_sample_of_whole_arguments_opens():
    folder = REPO / "tests/samples/1"
    entry = {"arguments": {"text": "cut"}, "whole": "arguments/sample.json"}
    assert whole_call(folder, entry)["arguments"] == {"text": "The whole text."}


def test_the_engines_parameters_are_as_listed():
    class Everything(Trader):
        builtin_tools = tuple(ENGINE_PARAMETERS.keys() - {"Agent"})

    request = rehearse(Everything, "Go.", script=["Done."]).requests[0]
    offered = {one["name"]: set(one["input_schema"]["properties"]) for one in request["tools"]}
    offered["Agent"] &= set(ENGINE_PARAMETERS["Agent"])  # The host drops the others.
    for name, parameters in ENGINE_PARAMETERS.items():
        assert offered[name] == set(parameters), name


def test_check_names_each_rule_that_can_never_match(agentkit, install, project, model):
    install("trader", "from tests.support.trader import agentkit_agents")
    (project / "agentkit.toml").write_text("""
        [agents.trader.rules]
        ask = ["Writ", "pay", "ask_human", { tool = "order", arguments = { note = 1 } }]
        allow = [
          "order(tea:*)", "Bash(git status:*)", "launch_rocket", "pay",
          { tool = "order", arguments = { unit = 1 } },
          { tool = "order", arguments = { units = "5" } },
          { tool = "order", arguments = { item = "te*" } },
          { tool = "Read", arguments = { file_path = { pattern = "^./docs" } } },
          { tool = "Bash", prefix = "uv run" },
          { tool = "order", arguments = { item = { pattern = "tea" } } },
          { tool = "order", arguments = { item = "tea" }, times = 2 },
        ]
    """)
    done = agentkit("check", "trader", "--output", "json", env={"AGENTKIT_TRUST": "1"})
    report = json.loads(done.stdout)
    findings = report["findings"] + report["agents"][0]["findings"]
    warnings = [one["message"] for one in findings if one["message"].startswith("rules.")]
    expected = [
        "Did you mean 'Write'?",
        "'launch_rocket' names no tool",
        "note is of type null or string",
        "only talks to the person",
        'Write { tool = "order", arguments = { NAME = "tea" } }',
        'Write { tool = "Bash", prefix = "git status" }',
        "rules.ask covers the whole tool",
        "no argument of order. Did you mean 'units'?",
        "units is of type number",
        "For a wildcard write",
        "from the project's folder",
        "allows any program",
        "Add ^ and $",
    ]
    assert len(warnings) == len(expected)
    for warning, words in zip(warnings, expected, strict=True):
        assert words in warning
    sound = 'A rule allows { tool = "order", arguments = { item = "tea" }, times = 2 }'
    assert {"level": "ok", "message": sound} in findings
