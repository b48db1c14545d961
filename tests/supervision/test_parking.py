import asyncio
import json

import pytest

from agentkit import Answer, Session, UsageError
from agentkit.runs import find_run
from agentkit.testing import call, delegate, reply
from tests.support.sessions import Person, finish, in_loop
from tests.support.shop import Shop, ledger

YES = Answer("yes")


async def begin(project, **options):
    async with Session.open(Shop, project=project, **options) as session:
        return await finish(session.send("Go."))


async def answer(project, text, **options):
    async with Session.resume("last", agent=Shop, project=project, **options) as session:
        return await finish(session.answer(Answer(text)))


@in_loop
async def test_two_calls_in_one_reply_each_run_once_after_their_own_yes(project, model):
    model.add(reply(call("order", item="tea"), call("order", item="gin")))
    first = await begin(project)
    assert (first.status, first.question.detail, ledger(project)) == (
        "parked",
        "item: tea\ntakes: 0",
        [],
    )

    model.add(call("order", item="gin"))
    second = await answer(project, "yes")
    assert (second.status, second.question.detail, ledger(project)) == (
        "parked",
        "item: gin\ntakes: 0",
        ["order tea"],
    )
    assert "Retry this one" in model.sent

    model.add("Done.")
    assert (await answer(project, "yes")).status == "done"
    assert ledger(project) == ["order tea", "order gin"]
    with pytest.raises(UsageError, match="Its last was answered: yes"):
        await answer(project, "yes")


@in_loop
async def test_a_no_carries_its_reason_and_holds_even_if_the_mode_has_loosened(project, model):
    model.add(call("order"), "Understood.")
    await begin(project)
    result = await answer(project, "no: too dear", mode="autonomous")
    assert (result.status, ledger(project)) == ("done", [])
    assert "too dear" in json.dumps(model.requests[-1])


@in_loop
async def test_a_yes_does_not_outrank_a_rule_added_since(project, model):
    model.add(call("order"), "Understood.")
    await begin(project)
    result = await answer(project, "yes", rules={"deny": "order"})
    assert (len(result.denials), ledger(project)) == (1, [])


@in_loop
async def test_a_parked_write_is_shown_as_a_diff_and_made_after_the_yes(project, model):
    (project / "a.txt").write_text("one\ntwo\n")
    edit = call("Edit", file_path="a.txt", old_string="two", new_string="2")
    model.add(call("Read", file_path="a.txt"), edit, "Done.")
    result = await begin(project, writable_dirs=["."], rules={"ask": "Edit"})
    assert result.question.detail.endswith("-two\n+2")
    assert (await answer(project, "yes")).status == "done"
    assert (project / "a.txt").read_text() == "one\n2\n"


@in_loop
async def test_a_message_to_a_parked_run_waits_for_the_answer(project, model):
    model.add(call("order"))
    async with Session.open(Shop, project=project) as session:
        parked = await finish(session.send("Go."))
        again = await finish(session.send("Anything else?"))
        assert (again.status, again.question, len(model.requests)) == ("parked", parked.question, 1)
        with pytest.raises(UsageError):
            session.answer(YES, to="q-another")
    model.add("Ordered.", "Nothing else.")
    async with Session.resume("last", agent=Shop, project=project, asker=Person("yes")) as session:
        assert (await finish(session.send("Anything else?"))).text == "Nothing else."
    assert ledger(project) == ["order tea"]


@in_loop
async def test_a_fork_of_a_parked_run_cannot_use_its_approval(project, model):
    model.add(call("order"), "Forked.")
    parked = await begin(project)
    async with Session.resume(
        "last", fork=True, agent=Shop, project=project, mode="autonomous"
    ) as fork:
        assert (await finish(fork.send("Never mind."))).text == "Forked."
    assert ledger(project) == []
    assert find_run(parked.run, project).question == parked.question


@in_loop
async def test_yes_for_this_run_outlasts_the_process(project, model):
    model.add(call("order"), "Done.", call("order", item="gin"), "Done.")
    await begin(project)
    await answer(project, "always")
    async with Session.resume("last", agent=Shop, project=project) as session:
        assert (await finish(session.send("More."))).status == "done"
    assert ledger(project) == ["order tea", "order gin"]


@pytest.mark.parametrize(("said", "done"), [("yes", ["order tea"]), ("no", [])])
@in_loop
async def test_a_subagents_call_neither_runs_nor_vanishes(project, model, said, done):
    model.add(delegate("scout", "Buy.", [call("order"), "All bought!"]), "Done.")
    result = await begin(project)
    assert (result.status, result.question.subagent, ledger(project)) == ("parked", "scout", [])
    assert (await answer(project, said)).status == "done"
    assert ledger(project) == done


@in_loop
async def test_a_subagents_write_is_approved_for_one_exact_repeat(project, model):
    write = call("Write", file_path="a.txt", content="approved")
    model.add(delegate("scout", "Write.", [write, "Waiting."]))
    await begin(project, writable_dirs=["."], rules={"ask": "Write"})
    model.add(write, write)
    result = await answer(project, "yes")
    assert (project / "a.txt").read_text() == "approved"
    assert (result.status, result.question.subagent) == ("parked", None)


@in_loop
async def test_a_question_of_the_models_own_parks_too(project, model):
    model.add(call("ask_human", question="Which?", options=["tea", "gin"]), "Noted.")
    result = await begin(project)
    assert (result.question.kind, result.question.options) == ("choice", ("tea", "gin"))
    await answer(project, "2")
    assert "The person answered: gin" in model.sent


@in_loop
async def test_on_ask_deny_is_never_done(project, model):
    model.add(call("order"), "I could not.")
    result = await begin(project, on_ask="deny")
    assert (result.status, result.exit_code, result.question) == ("refused", 6, None)
    assert [denial.tool for denial in result.denials] == ["order"]


async def next_question(turn):
    while (event := await anext(turn)).type != "question":
        pass
    return event


@in_loop
async def test_a_file_races_the_asker_and_an_answer_is_bound_to_its_question(project, model):
    model.add(call("order", item="tea"), call("order", item="gin"), "Done.")
    async with Session.open(Shop, project=project, asker=Person()) as session:
        folder = session.agent.run.folder
        (folder / "answer.txt").write_text("yes")  # From before there was a question.
        turn = session.send("Go.")
        first = await next_question(turn)
        await asyncio.sleep(0.5)
        assert json.loads((folder / "question.json").read_text())["id"] == first.id
        assert ledger(project) == []
        (folder / "answer.txt").write_bytes(b"\xef\xbb\xbfyes\r\n")

        second = await next_question(turn)
        (folder / "answer.txt").write_text(f"{first.id}\nyes")
        assert "ignored" in (await anext(turn)).text
        (folder / "answer.txt").write_text(f"{second.id}\nno")
        assert (await finish(turn)).status == "done"
    assert ledger(project) == ["order tea"]


@in_loop
async def test_questions_come_one_at_a_time(project, model):
    class Slow:
        busy = False

        async def ask(self, question):
            assert not self.busy
            self.busy = True
            await asyncio.sleep(0.2)
            self.busy = False
            return Answer("yes" if "gin" in question.detail else "no")

    model.add(reply(*(call("stock", item=item) for item in ("tea", "gin", "rum"))), "Done.")
    assert (await begin(project, mode="interactive", asker=Slow())).status == "done"
    assert ledger(project) == ["stock gin"]


@in_loop
async def test_an_asker_that_breaks_parks_the_run(project, model):
    class Broken:
        async def ask(self, question):
            raise RuntimeError

    model.add(call("order"))
    assert (await begin(project, asker=Broken())).status == "parked"


@in_loop
async def test_an_interrupt_withdraws_the_question(project, model):
    model.add(call("order"), "Still here.")
    async with Session.open(Shop, project=project, asker=Person()) as session:
        turn = session.send("Go.")
        await next_question(turn)
        await session.interrupt()
        result = await finish(turn)
        assert (result.status, result.question) == ("interrupted", None)
        assert (await finish(session.send("Hello?"))).text == "Still here."
    assert ledger(project) == []


@in_loop
async def test_a_parked_edit_of_a_file_that_has_changed_is_settled_all_the_same(project, model):
    (project / "a.txt").write_text("one")
    edit = call("Edit", file_path="a.txt", old_string="one", new_string="1")
    model.add(call("Read", file_path="a.txt"), edit, "It has changed.")
    await begin(project, writable_dirs=["."], rules={"ask": "Edit"})
    (project / "a.txt").write_text("mine")
    result = await answer(project, "yes")
    assert (result.status, result.question, (project / "a.txt").read_text()) == (
        "done",
        None,
        "mine",
    )


@pytest.mark.parametrize("is_absolute", [True, False])
@in_loop
async def test_a_parked_write_follows_a_moved_project(project, model, is_absolute):
    model.add(
        call("Write", file_path=str(project / "a") if is_absolute else "a", content="a"), "Done."
    )
    await begin(project, writable_dirs=["."], rules={"ask": "Write"})
    moved = project.rename(project.with_name("moved"))
    assert (await answer(moved, "yes")).status == "done"
    assert ((moved / "a").read_text(), project.exists()) == ("a", False)


@in_loop
async def test_an_approved_call_that_the_model_never_repeats_fails_the_run(project, model):
    model.add(delegate("scout", "Write.", [call("Write", file_path="a", content="a"), "Waiting."]))
    await begin(project, writable_dirs=["."], rules={"ask": "Write"})
    model.add("All done!")
    assert (await answer(project, "yes")).error == "The approved call of Write was not made."


@in_loop
async def test_a_wait_that_runs_out_keeps_its_question(project, model):
    model.add(call("order"), "Ordered.")
    async with Session.open(Shop, project=project, on_ask="wait") as session:
        turn = session.send("Go.")
        question = await next_question(turn)
        await session.interrupt()
        assert (await finish(turn)).question == question
    assert (await answer(project, "yes")).text == "Ordered."
    assert ledger(project) == ["order tea"]


@in_loop
async def test_a_refusal_is_reported_by_the_first_turn_that_finishes(project, model):
    model.add(call("scrap"), "All fine!", "Hello.")
    async with Session.open(Shop, project=project, mode="autonomous", max_turns=1) as session:
        assert (await finish(session.send("Go."))).status == "limit"
    async with Session.resume("last", agent=Shop, project=project) as session:
        assert [(await finish(session.send("Go."))).status for _ in "ab"] == ["refused", "done"]


@in_loop
async def test_a_resume_in_which_nothing_happens_changes_nothing(project, model):
    model.add(call("order"))
    folder = find_run((await begin(project)).run, project).folder
    before = (folder / "run.json").read_text()
    for fork in (False, True):
        async with Session.resume(
            "last", agent=Shop, project=project, mode="autonomous", fork=fork
        ):
            pass
    assert (folder / "run.json").read_text() == before
    assert list(folder.parent.iterdir()) == [folder]


@in_loop
async def test_a_secret_that_was_a_flag_must_be_given_again(project, model):
    model.add(call("order"), "Ordered.")
    await begin(project, secrets={"pw": "hunter-two"})
    with pytest.raises(UsageError, match=r"secrets\.pw"):
        await answer(project, "yes")
    assert (await answer(project, "yes", secrets={"pw": "hunter-two"})).status == "done"


@in_loop
async def test_a_damaged_question_is_named_and_hides_no_run(project, model):
    model.add(call("order"))
    (find_run((await begin(project)).run, project).folder / "question.json").write_text("")
    assert "question.json is damaged" in find_run("last", project).error
    with pytest.raises(UsageError, match=r"question\.json is damaged"):
        await answer(project, "yes")
