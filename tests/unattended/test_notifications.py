import json
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

import agentkit as library
from agentkit import AgentSpec, ProviderError, Session, UsageError, inbox, tool
from agentkit.events import Result
from agentkit.extending import announce, refuse_secrets
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.testing import call, failure, rehearse
from tests.support.command import stored_text, wait_for
from tests.support.receiver import PATH_TOKEN, stop_senders, until_sent
from tests.support.sessions import Person, Plain, finish, in_loop, setup_of
from tests.support.shop import TOKEN, Shop, ledger


def failed(number=0):
    return Result(run=f"run-{number}", agent="shop", status="failed", error="It broke.")


def test_a_parked_run_reaches_the_phone_once_and_its_command_answers(
    agentkit, project, model, phone, tmp_path
):
    (project / "agentkit.toml").write_text('[notify]\nlink = "https://agents.example/"')
    agentkit("trust")
    model.add(call("order", item=f"tea for @everyone, {TOKEN}"))
    parked = agentkit.json("run", "shop", "Restock.", code=5)
    agentkit("resume", parked["run"], "Well?", code=5)
    until_sent(project)
    (message,) = phone.messages
    assert message.startswith("shop is waiting for you")
    assert "│ item: tea for \N{FULLWIDTH COMMERCIAL AT}everyone" in message
    assert TOKEN not in message
    assert message.endswith(f"\nhttps://agents.example/#/runs/{parked['run']}")
    assert PATH_TOKEN not in stored_text(project)

    model.add("Ordered.")
    command = shlex.split(message.split("To answer: ")[1].split("\n")[0])
    agentkit(*command[1:], cwd=tmp_path)
    assert len(ledger(project)) == 1


@pytest.mark.parametrize(
    ("status", "script", "options", "said"),
    [
        ("parked", [call("order")], {}, "item: tea"),
        ("failed", [" ", " "], {}, "without an answer"),
        ("provider_error", [failure(400, "No such model.")], {}, "No such model."),
        ("limit", [call("stock")] * 2, {"max_turns": 1}, "1 turns"),
        ("refused", [call("order"), "Left it."], {"on_ask": "deny"}, "order: This needs a person"),
        ("done", ["All full."], {"notify": {"on": ["done"]}}, "All full."),
    ],
)
def test_each_ending_goes_to_the_command(project, model, pager, status, script, options, said):
    model.add(*script)
    result = library.run(Shop, "Restock.", project=project, **options)
    (page,) = pager.all()
    assert (page["event"], page["status"], page["run"]) == (status, status, result.run)
    assert said in page["body"]
    assert result.run in page["command"]


@in_loop
async def test_nothing_is_sent_when_all_is_well_or_a_person_is_there(project, model, pager):
    model.add("Fine.", call("stock"), call("stock"))
    async with Session.open(Shop, project=project) as session:
        assert (await finish(session.send("Go."))).status == "done"
    async with Session.open(Shop, project=project, asker=Person(), max_turns=1) as session:
        assert (await finish(session.send("Go."))).status == "limit"
    assert pager.all() == []


def test_a_terminal_and_a_rehearsal_send_nothing(project, model, pager, terminal):
    model.add(call("order"))
    watched = terminal("run", "shop", "Go.", "--on-ask", "park")
    watched.see("To answer")
    watched.finish()
    notify = {"command": ["./page me"]}
    assert rehearse(Shop, "Go.", script=[call("order")], project=project, notify=notify).questions
    assert pager.all() == []


def test_a_run_that_waits_is_announced_as_it_asks(project, model, pager):
    model.add(call("order"), "Ordered.")
    with ThreadPoolExecutor() as pool:
        live = pool.submit(library.run, Shop, "Go.", project=project, on_ask="wait", timeout=60)
        (page,) = wait_for(pager.so_far)
        inbox.answer(page["run"], "yes", to=page["question"]["id"], project=project)
        assert live.result().status == "done"
    assert len(pager.all()) == 1


def test_a_servers_run_is_announced(project, model, pager, serve):
    model.add(call("order"))
    *_, result = serve().client.start("shop", "Go.")
    assert [page["run"] for page in pager.all()] == [result.run]


@in_loop
async def test_a_run_that_cannot_start_is_announced(project, pager):
    with pytest.raises(ProviderError):
        await Session.open(Shop, project=project).__aenter__()
    with pytest.raises(UsageError):
        await Session.open("no-such-agent", project=project).__aenter__()
    (project / "agentkit.toml").write_text('[mcp_servers.a]\ncommand = "a"\nargs = ["hunter22"]')
    with pytest.raises(UsageError):
        await Session.open(Shop, project=project).__aenter__()
    no_key, no_agent, untrusted = pager.all()
    assert "no-such-agent" in no_agent["body"]
    assert (no_key["event"], no_key["agent"], no_key["run"]) == ("provider_error", "shop", None)
    assert "not trusted" in untrusted["body"]
    assert "hunter22" not in json.dumps(untrusted)


@pytest.mark.parametrize(
    ("addition", "said"),
    [
        ('link = "https://new.example"', "not trusted"),
        ("[agents.shop]\ndaily_budget = 3", "daily_budget_usd"),
    ],
)
def test_a_mistake_in_the_config_is_announced_by_the_rest_of_it(
    project, pager, monkeypatch, addition, said
):
    monkeypatch.delenv("AGENTKIT_NOTIFY__COMMAND")
    config = '[notify]\ncommand = ["./page me"]\n'
    (project / "agentkit.toml").write_text(config)
    workspace = Workspace.find(project)
    trust.accept(Project.load(workspace).risky_settings(), workspace)
    (project / "agentkit.toml").write_text(config + addition)
    with pytest.raises(UsageError):
        library.run(Shop, "Go.", project=project)
    (page,) = pager.all()
    assert said in page["body"]
    assert "new.example" not in json.dumps(page)


def test_a_spent_day_is_announced_once(project, priced, pager):
    priced.add("Dear.")
    statuses = [library.run(Plain, "Go.", project=project, daily_budget_usd=0.1) for _ in "123"]
    assert [result.status for result in statuses] == ["done", "limit", "limit"]
    assert [page["event"] for page in pager.all()] == ["limit"]


def test_a_batchs_flood_becomes_a_summary_that_leaves_nothing_out(agentkit, project, model, pager):
    model.add(*[call("order")] * 12)
    (project / "slow").touch()  # So that all come together, however slow this machine is.
    batch = agentkit("run", "shop", "Go.", "--each", "--jobs=12", input="x\n" * 12, code=5)
    (project / "slow").unlink()
    lines = batch.stdout.splitlines()
    *singles, summary = pager.all()
    assert (len(singles), summary["event"]) == (5, "summary")
    assert "7 parked" in summary["body"]
    told = [page["run"] for page in [*singles, *summary["notifications"]]]
    assert sorted(told) == sorted(json.loads(line)["run"] for line in lines)


def test_a_failure_is_recorded_reported_and_retried_and_spares_the_other_destination(
    agentkit, project, model, phone, pager
):
    phone.status = 500
    model.add(call("order"))
    assert library.run(Shop, "Go.", project=project).status == "parked"
    wait_for(lambda: phone.refusals >= 2)
    (stuck,) = agentkit.json("report")["undelivered"]
    assert stuck["destination"] == "notify.urls.1 (json)"
    assert "500" in stuck["error"]
    assert PATH_TOKEN not in stored_text(project)
    phone.status = 200
    assert len(pager.all()) == len(phone.messages) == 1
    assert list(project.glob(".agentkit/outbox/*/*.json")) == []


def test_the_exit_does_not_wait_for_a_service_that_hangs(agentkit, model, phone):
    phone.is_answering.clear()
    model.add(call("order"))
    agentkit("run", "shop", "Go.", code=5)
    assert phone.messages == []
    phone.is_answering.set()
    assert wait_for(lambda: phone.messages)


def test_what_a_killed_sender_left_goes_with_the_next(project, pager):
    (project / "down").touch()
    announce(failed(1), project=project)
    stop_senders(project)
    (project / "down").unlink()
    announce(failed(2), project=project, once="key")
    announce(failed(3), project=project, once="key")
    assert [page["run"] for page in pager.all()] == ["run-1", "run-2"]


def test_one_that_is_always_rejected_blocks_no_other(project, pager):
    (project / "page me").write_text("#!/bin/sh\ngrep -v run-1 >> pages\n")
    announce(failed(1), project=project)
    announce(failed(2), project=project)
    assert [page["run"] for page in wait_for(pager.so_far)] == ["run-2"]


def test_a_report_sends_what_an_agents_own_address_missed_while_it_was_unset(
    agentkit, project, phone, monkeypatch
):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    monkeypatch.delenv("AGENTKIT_NOTIFY__URLS")
    (project / "agentkit.toml").write_text('[agents.shop.notify]\nurls = [{ env = "HOOK" }]')
    announce(failed(), project=project)
    until_sent(project)
    monkeypatch.setenv("HOOK", phone.apprise_url)
    agentkit("report")
    until_sent(project)
    assert len(phone.messages) == 1


def test_an_unset_address_warns_is_reported_and_stops_no_run(agentkit, project, model):
    model.add(call("order"))
    done = agentkit("run", "shop", "Go.", "--set", 'notify.urls={ env = "SLACK_URL" }', code=5)
    assert "SLACK_URL" in done.stderr
    until_sent(project)
    assert "SLACK_URL" in agentkit("report").stdout
    agentkit("runs", "prune", "--older-than", "0")
    assert list(project.glob(".agentkit/outbox/*/*.json")) == []


def test_check_tries_each_destination_only_when_live(agentkit, project, model, phone, pager):
    (project / "down").touch()
    assert "Notifications go to notify.urls.1 (json)" in agentkit("check", "shop").stdout
    assert phone.messages == []
    model.add(call("echo", word="ready"))
    shown = agentkit("check", "shop", "--live", code=1).stdout
    assert "No notification reaches notify.command. The command exited with 3." in shown
    assert [message.split(" (")[0] for message in phone.messages] == ["This is a test"]


def test_an_address_is_a_secret(project, model):
    url = f"json://localhost/{PATH_TOKEN}"
    (project / "notes.txt").write_text(f"Post to {url}, or use {PATH_TOKEN}.")
    model.add(call("Read", file_path="notes.txt"), "Seen.")
    assert library.run(Shop, "Go.", project=project, notify={"urls": url}).status == "done"
    assert "[secret:notify.urls.1]" in model.sent
    assert PATH_TOKEN not in model.sent + stored_text(project / ".agentkit")
    with pytest.raises(UsageError, match="holds a secret"):
        refuse_secrets("Go.", Shop, project=project, notify={"urls": [url]})
    refuse_secrets("Go.", Shop, project=project, notify={"urls": [{"env": "SLACK_URL"}]})
    setup = setup_of(Shop, project, notify={"urls": [{"file": "notes.txt"}]})
    assert not setup.files.can_read(project / "notes.txt")


@pytest.mark.parametrize(
    "line", ['urls = ["json://localhost/X"]', 'command = ["./X"]', 'link = "https://X.example"']
)
def test_a_projects_destinations_need_trust_and_a_change_voids_it(project, line):
    (project / "agentkit.toml").write_text('[notify]\non = ["done"]')
    assert setup_of(Plain, project).notify.on == ("done",)
    for value in ("first-8675309", "second-8675309"):
        (project / "agentkit.toml").write_text(f"[notify]\n{line.replace('X', value)}")
        with pytest.raises(UsageError, match="not trusted") as refusal:
            setup_of(Plain, project)
        assert (value in str(refusal.value)) == ("urls" not in line)
        with pytest.raises(UsageError, match="not trusted"):
            announce(failed(), project=project)
        workspace = Workspace.find(project)
        trust.accept(Project.load(workspace).risky_settings(), workspace)
        setup_of(Plain, project)


def test_a_link_can_hold_no_token_and_a_tool_may_be_named_notify(project):
    class Crier(AgentSpec):
        name = "crier"
        prompt = "Cry."

        @tool
        def notify(self) -> str:
            return "Told."

    assert setup_of(Crier, project).notify.destinations == []
    with pytest.raises(UsageError, match="no token"):
        setup_of(Crier, project, notify={"link": "https://agents.example/#token=abc"})
