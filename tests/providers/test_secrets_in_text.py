"""Secrets that turn up where the host did not put them."""

import json
from typing import Literal

import pytest

from agentkit import Session, UsageError, tool
from agentkit.testing import call, delegate, reply, thinking
from tests.support.command import stored_text
from tests.support.sessions import Person, Plain, finish, in_loop, one_turn
from tests.support.shop import Shop, ledger

WORD = ("--set", "secrets.db.env=DB_PASSWORD")
SECRETS = {"db": {"env": "DB_PASSWORD"}}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "postgres")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "postgres-tools"
    folder.mkdir()
    return folder


def stored(project):
    return stored_text(project / ".agentkit").replace(str(project), "")


def test_a_secret_in_the_projects_path_lets_a_call_run_once(agentkit, model, project):
    model.add(call("Write", file_path=str(project / "a.txt"), content="Hello"), "Written.")
    parked = agentkit("run", "shop", "Go.", *WORD, "--write", ".", "--mode", "interactive", code=5)
    assert "part of a folder's path" in parked.stderr
    assert agentkit("answer", "last", "yes").stdout == "Written.\n"
    assert (project / "a.txt").read_text() == "Hello"


@pytest.mark.parametrize("route", ["own tool", "engine's tool", "subagent"])
def test_a_parked_call_runs_with_the_word_and_not_its_mask(agentkit, model, project, route):
    order = call("order", item="postgres manual")
    write = call("Write", file_path=str(project / "ledger"), content="order postgres manual")
    steps = {
        "own tool": order,
        "engine's tool": write,
        "subagent": delegate("scout", "Order.", [order, "It waits."]),
    }
    model.add(steps[route], "Done.")
    flags = ("--write", ".", "--set", 'rules.ask=["Write"]')
    agentkit("run", "shop", "Go.", *WORD, *flags, code=5)
    assert "postgres" not in stored(project)
    agentkit("answer", "last", "yes")
    assert ledger(project) == ["order postgres manual"]


def test_a_parked_call_never_gets_a_secret_that_the_model_did_not_write(agentkit, model, project):
    model.add(call("order", item="postgres manual"), "I could not.")
    agentkit("run", "shop", "Go.", *WORD, code=5)
    done = agentkit("answer", "last", "yes", env={"DB_PASSWORD": "a-new-strong-one"})
    assert "Make the call again" in done.stderr
    assert ledger(project) == []


class Chooser(Plain):
    @tool(effect="read")
    def connect(self, kind: Literal["postgres", "sqlite"]) -> str:
        return kind


class Namer(Plain):
    @tool(effect="read")
    def connect(self, postgres_url: str) -> str:
        return postgres_url


class Describer(Plain):
    @tool(effect="read")
    def connect(self, url: str) -> str:
        """Connect to postgres."""
        return url


@pytest.mark.parametrize(
    ("agent", "schema"),
    [(Chooser, None), (Namer, None), (Plain, {"properties": {"postgres": {}}})],
)
def test_a_secret_that_a_schema_needs_is_refused_at_the_start(project, model, agent, schema):
    with pytest.raises(UsageError, match=r"\[secret:db\].*Change the secret"):
        one_turn(agent, project, secrets=SECRETS, schema=schema)
    assert model.requests == []


def test_a_secret_in_a_description_is_only_masked(project, model):
    model.add(call("connect", url="here"), "Connected.")
    assert one_turn(Describer, project, secrets=SECRETS).result.text == "Connected."
    assert "Connect to [secret:db]." in model.sent


def test_thinking_that_held_a_secret_is_never_sent_back_altered(agentkit, model, project):
    model.add(reply(thinking("Plain."), call("stock")))
    model.add(reply(thinking("Perhaps it is postgres."), call("order")), "Ordered.", "Fine.")
    agentkit("run", "shop", "Go.", *WORD, code=5)
    agentkit("answer", "last", "yes")
    assert agentkit("resume", "last", "Well?").stdout == "Fine.\n"
    last = json.dumps(model.requests[-1])
    assert "Plain." in last
    assert "Perhaps" not in last
    assert "did order tea" in last
    assert "postgres" not in stored(project)


@pytest.fixture
def notebook(project, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2hunter2")
    (project / "broken.ipynb").write_text('{"cells": hunter2hunter2}')
    return call("Read", file_path=str(project / "broken.ipynb"))


@pytest.mark.parametrize("route", ["plain", "beside another", "subagent", "parked"])
def test_a_secret_in_the_engines_own_error_is_masked(agentkit, any_model, notebook, route):
    steps = {
        "beside another": reply(call("stock"), notebook),
        "subagent": delegate("scout", "Read it.", [notebook]),
    }
    any_model.add(steps.get(route, notebook), "It is broken.")
    if route == "parked":
        agentkit("run", "shop", "Go.", *WORD, "--set", 'rules.ask=["Read"]', code=5)
        done = agentkit("answer", "last", "yes")
    else:
        done = agentkit("run", "shop", "Go.", *WORD)
    assert done.stdout == "It is broken.\n"
    assert "hunter2" not in any_model.sent + stored(agentkit.cwd)
    assert "[secret:db]" in stored(agentkit.cwd)
    assert route == "subagent" or "[secret:db]" in any_model.sent


def test_an_error_without_a_secret_costs_no_new_engine(project, model):
    model.add(call("Read", file_path=str(project / "missing.txt")), "It is not there.")
    assert one_turn(Shop, project, secrets=SECRETS).result.text == "It is not there."
    assert "Carry on." not in model.sent


def test_a_model_that_keeps_reading_the_broken_file_is_stopped(project, model, notebook):
    model.add(*[notebook] * 11)
    result = one_turn(Shop, project, secrets=SECRETS).result
    assert (result.status, len(model.requests)) == ("failed", 10)
    assert "hunter2" not in model.sent


def test_new_engines_do_not_outlast_the_limit_of_turns(project, model, notebook):
    model.add(*[notebook] * 11)
    result = one_turn(Shop, project, secrets=SECRETS, max_turns=3).result
    assert (result.status, len(model.requests)) == ("limit", 3)


@in_loop
async def test_an_interrupt_does_not_keep_the_engine_that_has_the_secret(project, model, notebook):
    model.add(reply(notebook, call("order")), "Hello.")
    async with Session.open(Shop, project=project, secrets=SECRETS, asker=Person()) as session:
        async for event in session.send("Go."):
            if event.type == "question":
                await session.interrupt()
        assert (await finish(session.send("Well?"))).text == "Hello."
    assert "hunter2" not in model.sent


def test_a_parked_edit_of_a_file_that_is_named_by_the_word_is_made(agentkit, model, project):
    path = project / "postgres.conf"
    path.write_text("port = 1")
    edit = call("Edit", file_path=str(path), old_string="port = 1", new_string="port = 2")
    model.add(call("Read", file_path=str(path)), edit, "Changed.")
    agentkit("run", "shop", "Go.", *WORD, "--write", ".", "--set", 'rules.ask=["Edit"]', code=5)
    agentkit("answer", "last", "yes")
    assert path.read_text() == "port = 2"
