"""An answer is used, or whoever gave it is told why not."""

import json

import pytest

from agentkit import Answer, Session, StaleQuestionError, UsageError, inbox
from agentkit.runs import find_run
from agentkit.testing import call, reply
from tests.inbox import holders
from tests.support.command import stored_text
from tests.support.sessions import finish, in_loop
from tests.support.shop import TOKEN, ledger


def test_of_two_commands_a_moment_apart_one_wins_and_the_other_is_told(site):
    holders.parked(site, [call("order", takes=2)])
    rivals = {word: site.agentkit.start("answer", "last", word) for word in ("yes", "no")}
    errors = {word: process.communicate()[1] for word, process in rivals.items()}
    winner, loser = sorted(rivals, key=lambda word: rivals[word].returncode)
    assert (rivals[winner].returncode, rivals[loser].returncode) == (0, 2)
    assert f"answered: {winner} (" in errors[loser]
    assert ledger(site.project) == (["order tea"] if winner == "yes" else [])


@in_loop
async def test_a_posted_no_stands_against_the_sessions_yes(site):
    holders.parked(site, [call("order")])
    find_run("last", site.project).post_answer(Answer("no: too dear"))
    async with Session.resume("last", project=site.project) as session:
        with pytest.raises(StaleQuestionError, match="answered: no, …"):
            session.answer(Answer("yes"))
        assert (await finish(session.answer(Answer("No, too dear")))).status == "done"
    assert ledger(site.project) == []


def test_an_answered_run_leaves_the_inbox_and_is_not_forgotten(site):
    holders.parked(site, [call("order")])
    run = inbox.answer("last", "yes", project=site.project)
    assert inbox.needs_resuming(run)
    listed = site.agentkit("inbox", "--output", "json")
    assert json.loads(listed.stdout) == []
    assert f"agentkit resume {run.id}" in listed.stderr
    assert "Answered: Go." in site.agentkit("runs", "list").stdout
    assert "Answered: yes (" in site.agentkit("runs", "show", run.id).stdout
    assert site.agentkit("resume", run.id).stdout == "Done.\n"
    assert ledger(site.project) == ["order tea"]


def test_an_answer_file_cannot_be_rewritten_once_it_has_beaten_another(site):
    holders.parked(site, [call("order")])
    run = site.asking()
    (run.folder / "answer.txt").write_text("no")
    assert "no (answer.txt, " in site.agentkit("answer", "last", "yes", code=2).stderr
    (run.folder / "answer.txt").write_text("yes")
    assert "another came first" in site.agentkit("resume", "last", "-o", "json").stderr
    assert ledger(site.project) == []


def test_a_no_closes_the_question_though_the_budget_is_spent(site):
    site.model.add(reply(call("order"), input_tokens=500_000), "Understood.")
    site.agentkit("run", "shop", "Go.", code=5)
    spent = ("--max-budget", "0.5")

    # A yes cannot be acted on, so the question stays, and either answer can follow.
    assert site.agentkit.json("answer", "last", "yes", *spent, code=4)["question"]
    closed = site.agentkit.json("answer", "last", "no: too dear", *spent, code=4)
    assert (closed["question"], inbox.waiting(site.project)) == (None, [])
    assert len(site.model.requests) == 1

    assert site.agentkit("resume", "last", "And?", "--max-budget", 9).stdout == "Understood.\n"
    assert "The person said no: too dear" in site.model.sent
    assert ledger(site.project) == []


def test_a_command_that_cannot_open_the_run_can_be_repeated(site):
    holders.parked(site, [call("order")])
    no_credentials = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_BASE_URL": ""}
    failed = site.agentkit("answer", "last", "yes", "--arg", "item=gin", env=no_credentials, code=3)
    assert "repeat your changed arguments" in failed.stderr
    assert site.agentkit("answer", "last", "yes").stdout == "Done.\n"
    assert ledger(site.project) == ["order tea"]


@in_loop
async def test_a_session_can_answer_its_own_waiting_turn(site):
    site.model.add(call("order"), "Done.")
    async with Session.open("shop", project=site.project, on_ask="wait") as session:
        turn = session.send("Go.")
        while (await anext(turn)).type != "question":
            pass
        assert (await finish(session.answer(Answer("yes")))).text == "Done."
        assert (await finish(turn)).text == "Done."
    assert ledger(site.project) == ["order tea"]


def test_a_secret_in_an_answer_is_not_stored(site):
    holders.parked(site, [call("order")])
    inbox.answer("last", f"no: use {TOKEN}", project=site.project)
    assert "use [secret:token]" in stored_text(site.project / ".agentkit")
    assert TOKEN[:6] not in stored_text(site.project / ".agentkit")


def test_a_secret_that_only_the_run_knows_is_not_shown_and_does_not_last(site):
    flag = ("--set", "config.token=hunter-two")
    site.model.add(call("order"), "Done.")
    site.agentkit("run", "shop", "Go.", *flag, code=5)
    inbox.answer("last", "no: use hunter-two", project=site.project)
    assert "hunter-two" not in site.agentkit("answer", "last", "yes", code=2).stderr
    site.agentkit("resume", "last", *flag)
    assert "use [secret:token]" in site.agentkit("answer", "last", "yes", code=2).stderr
    assert "hunter-two" not in stored_text(site.project / ".agentkit") + site.model.sent


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_answer_file_as_notepad_saves_it(site, encoding):
    holders.parked(site, [call("order")])
    run = site.asking()
    (run.folder / "answer.txt").write_bytes(f"{run.question.id}\r\nsí".encode(encoding))
    assert inbox.find(run.id, site.project).answer == Answer("sí")


def test_a_file_that_is_no_answer_is_not_a_no(site):
    holders.parked(site, [call("order")])
    run = site.asking()
    for content in (f"{run.id}\nyes".encode(), b"\x89PNG\r\n\x1a\n\0\0\0\r", b"y" * (2**20 + 1)):
        (run.folder / "answer.txt").write_bytes(content)
        assert site.asking().question == run.question
        assert (
            "answer.txt was ignored" in site.agentkit("resume", "last", "-o", "json", code=5).stderr
        )
    (run.folder / "answer.txt").mkdir()
    assert site.agentkit("answer", "last", "yes").stdout == "Done.\n"


def test_a_slip_is_refused_and_not_taken_for_a_no(site):
    holders.parked(site, [call("order")])
    for slip in ("yes item=gin", "set item=gin", "Set item gin"):
        with pytest.raises(UsageError, match="--arg KEY=VALUE"):
            inbox.answer("last", slip, project=site.project)
    assert "is empty" in site.agentkit("answer", "last", "", code=2).stderr
    assert inbox.answer("last", "set it aside", project=site.project).answer


def test_a_job_whose_yes_meets_a_spent_budget_is_in_the_inbox_again(site):
    site.model.add(reply(call("order"), input_tokens=100_000))
    site.agentkit("jobs", "submit", "shop", "Go.")
    site.agentkit.start("jobs", "worker")
    run = site.asking()
    (site.project / "agentkit.toml").write_text("max_budget_usd = 0.01")
    inbox.answer(run, "yes")
    again = site.asking()
    assert (again.question.id, "budget" in again.error) == (run.question.id, True)
    inbox.answer(again, "no")
    site.reaches(run, "limit")
    assert site.agentkit.json("jobs", "show", run.id)["status"] == "limit"
    assert ledger(site.project) == []


def test_an_answer_can_be_long_but_not_endless(site):
    holders.parked(site, [call("order")])
    with pytest.raises(UsageError, match="at most 1 MiB"):
        inbox.answer("last", "n" * (2**20 + 1), project=site.project)
    assert inbox.answer("last", "n" * 2**20, project=site.project).answer


def test_a_batch_carries_on_with_an_answer_from_the_inbox(site):
    site.model.add(call("order"), "Done.")
    batch = ("run", "shop", "Go.", "--each")
    site.agentkit(*batch, input="tea\n", code=5)
    inbox.answer(site.asking(), "yes")
    assert json.loads(site.agentkit(*batch, "--continue", input="tea\n").stdout)["text"] == "Done."
    assert (ledger(site.project), len(site.model.requests)) == (["order tea"], 2)
