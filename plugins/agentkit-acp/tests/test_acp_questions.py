"""Approvals, choices, plans and modes."""

import asyncio
import json

from agentkit.runs import find_run
from agentkit.testing import call, reply

CANCELLED = {"outcome": {"outcome": "cancelled"}}


def options_of(request):
    return [(option["kind"], option["name"]) for option in request["options"]]


def test_yes_no_and_yes_for_this_run(editor, model, project, orders):
    tricky = "a\u200b\n```\n[b](c)"
    model.add(
        reply(call("order", item="tea"), call("order", item=tricky)),
        call("order", item="rice"),
        call("order", item="salt"),
        "Done.",
    )
    editor.new(project)
    editor.answers.extend(["allow_once", "reject_once", "allow_always"])

    assert editor.prompt("Restock.") == "end_turn"

    assert orders() == ["tea", "rice", "salt"]
    cards = editor.cards()
    assert [card["status"] for card in cards] == ["completed", "failed", "completed", "completed"]
    requests = editor.requests()
    asked_about = [request["toolCall"]["toolCallId"] for request in requests]
    assert asked_about == [card["toolCallId"] for card in cards[:3]]
    assert options_of(requests[0]) == [
        ("allow_once", "Yes"),
        ("reject_once", "No"),
        ("allow_always", "Yes for this run"),
        ("allow_always", 'Yes to calls like this: order(item = "tea", units = 1)'),
    ]
    shown = requests[1]["toolCall"]["content"][0]["content"]["text"]
    assert shown == "Allow order?\n\n````\nitem:\n    a\\u200b\n    ```\n    [b](c)\nunits: 1\n````"


def test_nothing_but_a_yes_runs_a_call(editor, model, project, orders):
    def fail():
        raise RuntimeError("The dialog broke.")

    model.add(call("order", item="tea"))
    editor.new(project)
    editor.answers.append(CANCELLED)
    assert editor.prompt("Order tea.") == "cancelled"
    assert [card["status"] for card in editor.cards()] == ["failed"]

    model.add(call("order", item="rice"))
    unknown = {"outcome": {"outcome": "selected", "optionId": "yes"}}
    for answer in (unknown, fail, {"outcome": {"outcome": "approved"}}, {}):
        editor.answers.append(answer)
        assert editor.prompt("Order rice.") == "end_turn"
        assert "The editor gave no usable answer" in editor.text()
        assert "The run waits for an answer." in editor.text()
    assert orders() == []

    model.add("Ordered.", "You are welcome.")
    editor.answers.append("allow_once")
    assert editor.prompt("Thanks.") == "end_turn"
    assert orders() == ["rice"]
    assert [card["status"] for card in editor.cards()] == ["completed"]


def test_a_question_is_taken_back_if_it_is_answered_elsewhere_or_expires(
    editor, model, project, orders
):
    async def answer_by_file():
        run = find_run(editor.session, project)
        (run.folder / "answer.tmp").write_text(f"{run.question.id}\nyes")
        (run.folder / "answer.tmp").rename(run.folder / "answer.txt")
        await asyncio.Event().wait()

    model.add(call("order", item="tea"), "Done.", call("order", item="rice"), "No rice.")
    editor.new(project)
    editor.answers.append(answer_by_file)
    assert editor.prompt("Order tea.") == "end_turn"
    assert len(editor.requests("$/cancel_request")) == 1

    (project / "agentkit.toml").write_text("ask_expires = 0.001\n")
    editor.new(project)
    editor.answers.append(asyncio.Event().wait)
    assert editor.prompt("Order rice.") == "end_turn"
    editor.answers.clear()  # It may have expired before it was sent.
    assert "an answer that nobody gave" in editor.text()
    assert orders() == ["tea"]


def test_without_forms_the_next_prompt_answers_a_choice(editor, model, project):
    model.add(
        call("ask_human", question="Which <b>tea</b>?", options=["Green", "Black"]),
        call("ask_human", question="For whom?"),
        call("ask_human", question="Anything else?"),
        "Fresh start.",
    )
    editor.new(project)

    assert editor.prompt("Buy tea.") == "end_turn"
    assert "Which \\<b>tea\\</b>?\n\n1. Green\n2. Black" in editor.text()
    assert editor.prompt("2") == "end_turn"
    assert "The person answered: Black" in model.sent
    a_link = {"type": "resource_link", "uri": "file:///list", "name": "list"}
    assert "in words alone" in str(editor.refusal(editor.prompt, a_link))
    editor.prompt("The night shift")
    assert "The person answered: The night shift" in model.sent
    assert editor.requests() == []

    editor.run(editor.agent.cancel(editor.session))
    assert editor.prompt("Never mind.") == "end_turn"
    assert editor.text() == "Fresh start."
    assert "answered: Never mind." not in model.sent


def test_a_choice_is_a_form_where_the_editor_has_them(editor, model, project):
    editor.initialize(elicitation={"form": {}}, session={"notices": {}})
    model.add(
        call("ask_human", question="Which?", options=["Green", "Black", "Red"], multiple=True),
        call("ask_human", question="Milk?", options=["Yes", "No"]),
        call("ask_human", question="Sugar?", options=["Yes", "No"]),
    )
    editor.new(project)
    editor.answers.extend(
        [
            {"action": "accept", "content": {"picked": ["1", "3"], "words": "2"}},
            {"action": "decline"},
            {"action": "accept", "content": {"picked": "9"}},
        ]
    )

    editor.prompt("Buy tea.")

    several, one, _third = editor.requests("elicitation/create")
    assert several["requestedSchema"]["properties"]["picked"]["type"] == "array"
    options = one["requestedSchema"]["properties"]["picked"]["oneOf"]
    assert options == [{"const": "1", "title": "Yes"}, {"const": "2", "title": "No"}]
    assert "The person answered: Green\nRed\n2" in model.sent
    assert "The person gave no answer." in model.sent
    assert "no usable answer to: Sugar?" in json.dumps(editor.updates("notice"))


def test_modes_switch_and_an_approved_plan_leaves_plan_mode(editor, model, project, orders):
    def set_mode(mode):
        editor.run(editor.agent.set_session_mode(editor.session, mode))

    model.add(
        call("order", item="tea"),
        call("present_plan", plan="1. Order **rice**."),
        call("present_plan", plan="1. Order **tea**."),
        "Ready.",
    )
    modes = editor.new(project).modes
    assert modes.current_mode_id == "guided"
    assert [mode.id for mode in modes.available_modes] == ["guided", "interactive", "plan"]
    assert "neither entered nor left" in str(editor.refusal(set_mode, "autonomous"))
    assert editor.refusal(set_mode, "reckless").code == -32602
    set_mode("plan")
    editor.answers.extend(["Keep planning", "allow_once"])

    editor.prompt("Plan it.")

    assert orders() == []
    request = editor.requests()[0]
    assert [kind for kind, _ in options_of(request)] == ["allow_once", "reject_once", "reject_once"]
    assert request["toolCall"]["content"][0]["content"]["text"].endswith("\n1. Order **rice**.")
    assert [u["currentModeId"] for u in editor.updates("current_mode_update")] == ["guided"]
