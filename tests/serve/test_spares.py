"""A run that takes a spare keeps that process while it is held. A spare that does not fit ends."""

import asyncio
import json
import os
import signal
from contextlib import closing

import pytest

from agentkit import AgentkitError
from agentkit.engine.spares import Spares
from agentkit.project.files.workspace import Workspace
from agentkit.runs import find_run
from agentkit.serve.sessions import ServedSession
from agentkit.session import last_event
from agentkit.testing import call, reply
from tests.support.chat_server import ChatServer
from tests.support.command import wait_for
from tests.support.engines import await_engine, engines_of, is_alive
from tests.support.sessions import in_loop
from tests.support.shop import TOKEN, ledger


@pytest.fixture
def served(serve):
    return serve("shop", "--spares", "2")


def run(served, prompt="Go.", **fields):
    *_, result = served.client.start("shop", prompt, **fields)
    return result


def release(served, result):
    served.client.request("POST", "runs", result.run, "release")


def was_taken(served, spare, result, project):
    conversation = json.loads((find_run(result.run, project).folder / "run.json").read_text())
    return engines_of(served.process).get(spare, "").endswith(conversation["conversation"])


def test_each_spare_has_seen_nothing_and_serves_one_run(served, model, project):
    first_spare = await_engine(served.process)
    assert model.requests == []
    assert not (project / ".agentkit/runs").exists()
    model.add("One.", "Two.")
    first = run(served, "The first prompt.")
    assert was_taken(served, first_spare, first, project)

    second_spare = await_engine(served.process, besides=[first_spare])
    second = run(served, "The second prompt.")
    assert was_taken(served, second_spare, second, project)
    assert (first.text, second.text) == ("One.", "Two.")
    assert "The first prompt." not in json.dumps(model.requests[1])
    assert find_run("last", project).id == second.run


def test_a_spare_is_gated_and_scrubbed_like_any_engine(served, model, project):
    (project / "app.ini").write_text(f"token = {TOKEN}")
    (project / ".env").write_text("HIDDEN=1")
    spare = await_engine(served.process)
    model.add(call("Read", file_path="app.ini"), call("Read", file_path=".env"), "Read.")
    result = run(served)
    assert was_taken(served, spare, result, project)
    assert "token = [secret:token]" in model.sent
    assert "HIDDEN" not in model.sent
    assert [denial.tool for denial in result.denials] == ["Read"]
    model.add(call("order"))
    *_, parked = served.client.send(result.run, "Order.")
    assert (parked.status, ledger(project)) == ("parked", [])


def test_a_spares_searches_see_its_own_runs_files_and_no_others(served, model, project):
    first_spare = await_engine(served.process)
    model.add("One.", "Two.")
    other = run(served)
    spare = await_engine(served.process, besides=[first_spare])
    own = run(served)
    assert was_taken(served, spare, own, project)
    for name, result in {"theirs": other, "ours": own}.items():
        (find_run(result.run, project).folder / f"files/{name}.txt").write_text(f"needle {name}")

    folder = find_run(own.run, project).folder / "files"
    searches = [
        call("Grep", pattern="needle|conversation", output_mode="content"),
        call("Glob", pattern=".agentkit/**"),
        call("Grep", pattern="needle", path=str(folder), output_mode="content"),
    ]
    model.add(*searches, "Searched.")
    *_, searched = served.client.send(own.run, "Search.")
    assert searched.text == "Searched."
    assert "needle ours" in model.sent
    for hidden in ("theirs", "run.json", "transcript"):
        assert hidden not in model.sent


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ('model = "claude-haiku-4-5"', "claude-haiku-4-5"),
        ('[agents.shop.config]\nstore = "Bean"', "You manage stock for Bean."),
        ('[secrets]\nname = "manage stock for Leaf"', "You [secret:name]."),
        ('denied_paths = ["b.txt"]', "a.txt"),
    ],
)
def test_a_change_of_config_or_secrets_replaces_the_spare(serve, model, project, config, sent):
    served = serve("shop", "--spares", "1")
    for name in ("a.txt", "b.txt"):
        (project / name).touch()
    stale = await_engine(served.process)
    (project / "agentkit.toml").write_text(config)
    model.add(call("Glob", pattern="*.txt"), "One.", "Two.")
    first = run(served)
    wait_for(lambda: not is_alive(stale))
    assert sent in model.sent
    assert ("b.txt" in model.sent) == ("denied_paths" not in config)

    release(served, first)
    wait_for(lambda: first.run[-6:] not in str(engines_of(served.process)))
    fresh = await_engine(served.process)
    assert was_taken(served, fresh, run(served), project)


def test_a_new_key_replaces_the_spare(serve, project, monkeypatch):
    key = project.parent / "key"
    key.write_text("the-first-key")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    with closing(ChatServer()) as chat:
        monkeypatch.setenv("AGENTKIT_PROVIDER__KIND", "openai")
        monkeypatch.setenv("AGENTKIT_PROVIDER__BASE_URL", chat.url)
        monkeypatch.setenv("AGENTKIT_PROVIDER__API_KEY", f'{{ file = "{key}" }}')
        served = serve("shop", "--spares", "1")
        chat.add("One.", "Two.")
        spare = await_engine(served.process)
        assert was_taken(served, spare, run(served), project)

        stale = await_engine(served.process, besides=[spare])
        key.write_text("the-second-key")
        assert run(served).text == "Two."
    assert [one["authorization"] for one in chat.headers] == [
        "Bearer the-first-key",
        "Bearer the-second-key",
    ]
    wait_for(lambda: not is_alive(stale))


MOTTO = """
from agentkit import hookimpl
from agentkit.extending import Extension

class Motto(Extension):
    def prompt(self):
        return "Waste nothing."

@hookimpl
def agentkit_extensions():
    return {"motto": Motto}
"""


def test_a_new_plugin_replaces_the_spare(served, model, project, install):
    stale = await_engine(served.process)
    install("motto", MOTTO)
    (project / "agentkit.toml").write_text('extensions = ["motto"]')
    model.add("One.")
    assert run(served).text == "One."
    assert "Waste nothing." in model.sent
    wait_for(lambda: not is_alive(stale))


def test_the_run_that_was_let_go_last_resumes_on_a_spare(served, agentkit, model, project):
    model.add("One.", "Two.", "Three.", "Four.")
    first = run(served, "First.")
    release(served, first)
    spare = await_engine(served.process, "--resume")
    *_, second = served.client.send(first.run, "Second.")
    assert was_taken(served, spare, second, project)
    assert "First." in json.dumps(model.requests[1])

    release(served, second)
    stale = await_engine(served.process, "--resume", besides=[spare])
    agentkit("resume", first.run, "Third, from another process.")
    *_, fourth = served.client.send(first.run, "Fourth.")
    assert fourth.text == "Four."
    assert "Third, from another process." in json.dumps(model.requests[3])
    wait_for(lambda: not is_alive(stale))


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_spares_are_bounded(serve, model, limit):
    served = serve("--spares", str(limit))
    model.add("One.", "Two.", "Three.")
    for agent in ("assistant", "shop", "assistant"):
        *_, result = served.client.start(agent, "Go.")
        release(served, result)
    wait_for(lambda: result.run[-6:] not in str(engines_of(served.process)))
    wait_for(lambda: len(engines_of(served.process)) == limit)
    with pytest.raises(AssertionError, match="never came true"):
        wait_for(lambda: len(engines_of(served.process)) > limit, seconds=1)


def test_two_runs_at_once_do_not_share_a_spare(served, model):
    await_engine(served.process)
    model.add("Done.", "Done.")
    turns = [served.client.start("shop", prompt) for prompt in ("Apples.", "Pears.")]
    assert [list(turn)[-1].text for turn in turns] == ["Done.", "Done."]
    for request in map(json.dumps, model.requests):
        assert ("Apples." in request) != ("Pears." in request)


def test_a_run_does_without_a_spare_that_has_died(scratch, served, model):
    spare = await_engine(served.process)
    assert list(scratch.glob("agentkit-*"))
    os.kill(spare, signal.SIGKILL)
    wait_for(lambda: not list(scratch.glob("agentkit-*")))
    model.add("Done.")
    assert run(served).text == "Done."


FAULTY = """
from agentkit import AgentSpec, hookimpl, tool

class Faulty(AgentSpec):
    name = "faulty"
    prompt = "Fail."

    @property
    def tool_descriptions(self):
        raise KeyError("oops")

    @tool(effect="read")
    def look(self):
        pass

@hookimpl
def agentkit_agents():
    return [Faulty]
"""


def test_a_faulty_agent_costs_the_others_nothing(serve, install, model, project):
    install("faulty", FAULTY)
    served = serve("faulty", "shop", "--spares", "2")
    spare = await_engine(served.process)
    model.add("Done.")
    assert was_taken(served, spare, run(served), project)
    with pytest.raises(AgentkitError, match="oops"):
        served.client.start("faulty", "Go.")


@in_loop
async def test_a_spare_for_a_resume_does_not_keep_the_conversation(
    project, model, scratch, monkeypatch
):
    monkeypatch.setattr("agentkit.engine.spares._RESUME_SECONDS", 1)
    model.add("Done.")
    spares = Spares(2)
    async with ServedSession.open_with(
        spares, Workspace.find(project), "assistant", None, {}
    ) as one:
        await last_event(one.send("Go."))

    def copies():
        return list(scratch.glob("*/config/projects/run/*.jsonl"))

    await asyncio.to_thread(wait_for, copies)
    await asyncio.to_thread(wait_for, lambda: not copies())
    await spares.close()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_interrupts_the_turn(served, model, number):
    model.add(reply("Never.", delay=100))
    events = served.client.start("shop", "Go.")
    next(events)
    wait_for(lambda: model.requests)
    os.killpg(served.process.pid, number)
    assert list(events)[-1].status == "interrupted"
