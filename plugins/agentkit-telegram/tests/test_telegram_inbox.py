"""Runs that the bot did not start."""

from concurrent.futures import ThreadPoolExecutor

import agentkit
from agentkit.runs import find_run
from agentkit.testing import call


def test_a_parked_run_is_announced_once_and_answered(api, bot, model, project, shop, posted):
    model.add(call("order", item="figs"), "Figs are coming.")
    parked = agentkit.run("shop", "Restock.", project=project)
    assert parked.status == "parked"
    with bot():
        question = posted(api.expect(f"The run {parked.run} of shop waits: Restock."))
    with bot():
        api.press(question, question.buttons["Yes"])
        assert parked.run in api.expect("Figs are coming.").text
    assert shop() == ["figs"]
    assert [message.chat for message in api.sent] == [api.owner] * 2
    run = find_run(parked.run, project)
    assert run.status == "done"
    assert "TELEGRAM" not in (run.folder / "run.json").read_text()


def test_a_live_run_is_handed_its_answers(api, bot, model, project, shop, posted, until):
    model.add(
        call("ask_human", question="Which?", options=["Figs", "Pears", "Plums"], multiple=True),
        call("order", item="figs"),
        call("order", item="plums"),
        "Finished.",
    )
    with bot(), ThreadPoolExecutor() as pool:
        live = pool.submit(agentkit.run, "shop", "Go.", project=project, on_ask="wait", timeout=60)
        question = posted(api.expect("Which?"))
        figs, pears, plums, done = question.buttons.values()
        assert api.toast(api.press(question, done)) == "Pick at least one."
        for data in (figs, pears, plums, pears):
            api.press(question, data)
        until(lambda: [label[0] for label in question.buttons] == ["✓", "2", "✓", "D"])
        api.press(question, done)

        api.write("no: not figs", reply_to=posted(api.expect("item: figs")))

        elsewhere = posted(api.expect("item: plums"))
        find_run("last", project).post_answer(agentkit.Answer("yes"))
        until(lambda: not elsewhere.buttons)
        assert live.result().text == "Finished."
    assert shop() == ["plums"]
    assert "The person answered: Figs\nPlums" in model.sent
    assert "not figs" in model.sent
