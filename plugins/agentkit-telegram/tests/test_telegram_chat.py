"""A chat with the real engine, through the real library."""

import asyncio
import logging
import threading

from agentkit import Session, inbox
from agentkit.runs import list_runs
from agentkit.testing import call

STALE = "That question is no longer open."
ANSWERED = f"{STALE} It was answered: yes (telegram:11, "


def test_a_chat_survives_a_restart_and_keeps_the_token_out(api, bot, model, project, caplog):
    caplog.set_level(logging.DEBUG)
    model.add("Hello <Ada> & co.", "You said plum.", "A clean slate.")
    with bot():
        api.write(f"Remember plum, and {api.token}")
        assert api.expect("Hello").text == "Hello <Ada> & co."
    with bot():
        api.write("What did I say?")
        api.expect("You said plum.")
        assert "Remember plum" in str(model.requests[-1])
        assert len(list(list_runs(project))) == 1
        api.write("/new")
        api.write("And now?")
        api.expect("A clean slate.")
    assert "Remember plum" not in str(model.requests[-1])
    assert len(list(list_runs(project))) == 2
    kept = "".join(p.read_text(errors="replace") for p in project.rglob("*") if p.is_file())
    assert "[secret:telegram_bot_token]" in model.sent
    assert api.token.partition(":")[2] not in model.sent + kept + caplog.text
    assert "TELEGRAM_BOT_TOKEN" not in kept  # Or the run would need the token to resume.


def test_a_button_answers_its_own_question_once(api, bot, model, shop, posted, until):
    item = "<b>pear</b> & 🍐 " * 600 + "END"
    model.add(call("order", item=item), call("order", item="figs"), "No figs, then.")
    with bot():
        api.write("Order pears.")
        first = posted(api.expect("END"))
    assert item in "".join(message.text for message in api.sent)
    assert len(api.sent) > 2
    assert [message for message in api.sent if message.buttons] == [first]
    yes = first.buttons["Yes"]
    with bot(shows_tools=True):
        api.press(first, yes, user=99)
        assert api.toast(api.press(first, yes, user=api.friend)) == STALE
        assert "not one of" in api.toast(api.press(first, yes[:-1] + "9"))
        assert shop() == []
        presses = api.press(first, yes), api.press(first, yes)
        assert api.toast(presses[0]) is None
        assert api.toast(presses[1]).startswith(ANSWERED)
        api.expect("✓ Order stock")
        second = posted(api.expect("item: figs"))
        assert first.buttons == {}
        assert api.toast(api.press(first, yes)).startswith(ANSWERED)
        api.write("yes", reply_to=first)
        api.expect(ANSWERED)
        api.write("no: too dear")
        api.expect("No figs, then.")
        until(lambda: not second.buttons)
    assert shop() == [item]
    assert "too dear" in model.sent
    assert sum("Allow order?" in message.text for message in api.sent) == 2


def test_a_yes_typed_before_the_question_approves_nothing(api, bot, model, shop):
    model.add(call("order", item="figs"), "Ordered figs.")
    api.write("Order figs.")
    api.write("yes")
    with bot(idle_seconds=0.01):
        question = api.expect("item: figs")
        api.expect("a question comes first")
        assert shop() == []
        api.press(question, question.buttons["Yes"])
        api.expect("Ordered figs.")
    assert shop() == ["figs"]
    assert not any("Order stock" in message.text for message in api.sent)


def test_strangers_and_groups_get_nothing(api, bot, model, project, capsys):
    with bot():
        api.write("Hello?", user=99)
        api.write("/help", user=99)
        api.write("Hello?", chat=-5)
        api.write("/help")
        help = api.expect("/new starts")
        ignored, heard = api.press(help, "a:1", user=99), api.press(help, "a:1")
        assert api.toast(heard) == STALE
    assert api.sent == [help]
    assert ignored not in api.acknowledged
    assert model.requests == []
    assert list(list_runs(project)) == []
    assert "Ignored the user 99" in capsys.readouterr().err


def test_stop_ends_the_turn_and_mistakes_end_nothing(api, bot, model):
    asked, released = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        released.wait(60)
        return "Too late."

    model.add(slow)
    with bot():
        api.write("/nonsense")
        api.expect("There is no command /nonsense")
        api.write(None)
        api.expect("Only text")
        api.write("Think.")
        assert asked.wait(60)
        api.write("/stop")
        api.expect("Stopped.")
        released.set()


def test_a_chats_own_question_is_answered_from_elsewhere(
    api, bot, model, project, shop, posted, until
):
    async def thank(run):
        async with Session.resume(run, project=project) as session:
            return [event async for event in session.send("Thanks.")][-1].text

    model.add(call("order", item="figs"), "Ordered figs.", "Welcome.", "Still here.")
    with bot():
        api.write("Order figs.")
        posted(api.expect("item: figs"))
        run = inbox.answer("last", "yes", project=project)
        api.expect("Ordered figs.")
        until((run.folder / "idle").exists)
        assert asyncio.run(thank(run.id)) == "Welcome."  # The idle chat lets go when asked.
        api.write("Hello?")
        api.expect("Still here.")
    assert shop() == ["figs"]
