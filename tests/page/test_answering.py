"""The answer that arrives is the one that was given, to the question that was shown."""

from playwright.sync_api import expect

from agentkit import Answer, inbox
from agentkit.testing import call
from tests.support.browser import PHONE, button, card
from tests.support.command import wait_for
from tests.support.server import write_tokens
from tests.support.shop import ledger


def park(served, model, step, prompt="Go.", **fields):
    model.add(step)
    *_, result = served.client.start("shop", prompt, **fields)
    assert result.status == "parked"
    return result.run


def results_given(model):
    """What the model was told of its calls, in its latest request."""
    blocks = [
        b for m in model.requests[-1]["messages"] for b in m["content"] if isinstance(b, dict)
    ]
    return str([block["content"] for block in blocks if block["type"] == "tool_result"])


def test_an_answer_shows_at_once_and_nothing_moves_under_the_pointer(serve, model, project, visit):
    served = serve()
    park(served, model, call("order", item="tea"))
    second = park(served, model, call("order", item="gin"))
    page = visit(served, viewport={"width": 900, "height": 1600})
    yeses = button(page, "Yes")
    expect(yeses.nth(1)).to_be_enabled()
    places = [yes.bounding_box() for yes in yeses.all()]
    spot = (places[0]["x"] + 10, places[0]["y"] + 10)

    held = []
    page.route("**/answer", lambda request: held.append(request))
    page.mouse.click(*spot)
    expect(card(page, "tea").get_by_role("status")).to_have_text("Sending…")
    page.mouse.click(*spot)
    model.add("Ordered.")
    page.wait_for_timeout(100)
    (request,) = held
    request.continue_()
    expect(card(page, "tea").get_by_role("status")).to_have_text("Taken: Yes")
    expect(page).to_have_title("(1) Inbox · agentkit")
    wait_for(lambda: len(model.requests) == 3)
    page.mouse.click(*spot)

    park(served, model, call("order", item="rum"))
    inbox.answer(second, Answer("no"), project=project)
    expect(card(page, "gin").get_by_role("status")).to_contain_text("no longer open")
    expect(card(page, "rum")).to_be_visible()
    assert [yes.bounding_box() for yes in yeses.all()][:2] == places
    assert (len(held), ledger(project)) == (1, ["order tea"])
    button(page, "Clear the closed ones").click()
    expect(page.get_by_role("article")).to_have_count(1)


def test_words_are_never_an_option_and_arrive_beside_ticks_and_a_no(serve, model, project, visit):
    served = serve()
    park(served, model, call("ask_human", question="How many?", options=["5", "10", "20"]))
    days = ["Monday", "Tuesday", "Friday"]
    park(served, model, call("ask_human", question="Which days?", options=days, multiple=True))
    park(served, model, call("order"))
    page = visit(served, viewport=PHONE)

    def told_after(act):
        count = len(model.requests)
        model.add("Thanks.")
        act()
        wait_for(lambda: len(model.requests) > count)
        return results_given(model)

    button(card(page, "How many?"), "Answer").click()
    expect(page.get_by_text("Pick an option, or type an answer.")).to_be_visible()
    card(page, "How many?").get_by_label("Your own answer").fill("3")
    assert "answered: 3'" in told_after(lambda: page.keyboard.press("Enter"))

    which = card(page, "Which days?")
    which.get_by_label("Friday").check()
    which.get_by_label("Monday").check()
    which.get_by_label("Your own answer").fill("before noon")
    page.reload()  # The half-given answer is kept.
    assert "Monday\\nFriday\\nbefore noon" in told_after(button(which, "Answer").click)

    order = card(page, "Allow order?")
    order.get_by_text("Change the arguments").click()
    order.get_by_label("item").fill("gin")
    order.get_by_label("A note or a reason").fill("yes")
    page.keyboard.press("Enter")  # It could mean either, so it answers nothing.
    assert "said no: yes" in told_after(button(order, "No").click)
    assert ledger(project) == []


def test_a_link_leads_through_sign_in_to_its_question_and_the_keyboard_does_the_rest(
    serve, agentkit, model, project, visit, monkeypatch
):
    write_tokens(project, monkeypatch, phone='can = ["read", "answer"]')
    item = "**tea**\u200b\U000e0041<b>x</b>"
    model.add("Filler.\n\n" * 60, call("order", item=item), "Ordered.")
    run = agentkit.json("run", "shop", "Hello.")["run"]
    agentkit("resume", run, "Restock.", code=5)
    page = visit(serve(), f"runs/{run}", token=None, viewport=PHONE)
    page.get_by_label("Token").fill("secret-of-phone")
    page.keyboard.press("Enter")

    question = page.get_by_role("article")
    expect(question).to_be_focused()
    expect(question.get_by_role("heading")).to_be_in_viewport()
    expect(question.locator("pre")).to_have_text(r"item: **tea**\u200b\U000e0041<b>x</b> takes: 0")
    expect(page.get_by_label("Message")).to_have_count(0)
    expect(button(page, "Yes")).to_be_enabled()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Enter")
    expect(page.get_by_label("item")).to_have_value(r'"**tea**\u200b\udb40\udc41<b>x</b>"')
    press("Tab", "Control+A")
    page.keyboard.type('"sencha"')
    press("Tab", "Control+A")
    for wrong, why in (("soon", "takes: write a number"), ("1e30", "too large"), ('"x"', "takes")):
        page.get_by_label("takes").fill(wrong)
        press("Tab", "Tab", "Enter")
        expect(question.locator(".outcome.bad")).to_contain_text(why)
    page.get_by_label("takes").fill("0")
    expect(question.get_by_role("status")).to_have_text("A yes changes: item")
    press("Tab")
    page.keyboard.type("The green one.")
    press("Tab", "Enter")

    expect(page.get_by_text("Ordered.")).to_be_visible()
    expect(page.locator(".bar")).to_contain_text("Finished")
    timeline = page.get_by_role("log").inner_text()
    assert timeline.count("phone answered: Yes The green one.") == timeline.count("Order sen") == 1
    assert not {"parked", "Waiting", "Answered:"} & set(timeline.split())
    assert ledger(project) == ["order sencha"]


def test_a_message_is_kept_while_an_answer_from_elsewhere_is_unused(serve, model, project, visit):
    served = serve()
    run = park(served, model, call("order"))
    page = visit(served)
    page.get_by_role("link", name="Go.").click()
    inbox.answer(run, "yes", to=inbox.waiting(project)[0].question.id, project=project)
    expect(button(page, "Carry on with that answer")).to_be_visible()
    page.get_by_role("textbox", name="Message").fill("And gin.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Carry on with the answer first.")).to_be_visible()

    model.add("Ordered.", "Gin too.")
    button(page, "Carry on with that answer").click()
    expect(page.locator(".bar")).to_contain_text("Finished")
    button(page, "Send").click()
    wait_for(lambda: "And gin." in model.sent)


def test_an_answer_that_failed_says_so_in_view_until_it_is_given_again(
    serve, model, project, visit
):
    served = serve()
    park(served, model, call("order"))
    page = visit(served, viewport=PHONE)
    status = card(page, "tea").get_by_role("status")
    page.get_by_text("Change the arguments").click()
    page.get_by_label("takes").fill("five")
    button(page, "Yes").evaluate("yes => yes.scrollIntoView(false)")
    button(page, "Yes").click()
    expect(status).to_contain_text("takes: write a number in digits")
    expect(status).to_be_in_viewport(ratio=0.9)

    page.get_by_label("takes").fill("0")
    served.process.kill()
    expect(page.get_by_text("No live connection")).to_be_visible()
    button(page, "Yes").click()
    expect(status).to_contain_text("Answer again.")
    serve("--port", served.url.rpartition(":")[2])
    expect(page.get_by_text("No live connection")).to_have_count(0)
    expect(status).to_contain_text("Answer again.")
    model.add("Ordered.")
    button(page, "Yes").click()
    wait_for(lambda: ledger(project) == ["order tea"])


def test_yes_to_calls_like_this_shows_its_whole_rule_on_a_phone(serve, model, project, visit):
    served = serve()
    order = call("order", item="first-flush-darjeeling-from-the-castleton-estate-in-a-tin")
    run = park(served, model, order)
    model.add(order, "Ordered twice.")
    page = visit(served, viewport=PHONE)
    option = page.get_by_role("button", name="Yes to calls like this")
    expect(option).to_contain_text(order.arguments["item"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    option.click()
    wait_for(lambda: inbox.find(run, project).status == "done")
    assert len(ledger(project)) == 2
