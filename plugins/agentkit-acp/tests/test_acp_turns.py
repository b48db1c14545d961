"""What the editor is shown of a turn, and how it is told that one has ended."""

import asyncio

from agentkit.testing import call, delegate, failure, reply


def diffs_in(card):
    diffs = [part for part in card["content"] if part["type"] == "diff"]
    return [(diff["path"], diff.get("oldText"), diff["newText"]) for diff in diffs]


def test_a_turn_of_work_is_shown_and_then_replayed(editor, model, project, secret):
    (project / "agentkit.toml").write_text('[rules]\nask = ["Edit"]\n')
    (project / ".env").write_text("private")
    shop = project / "shop.ini"
    shop.write_text(f"key = {secret}\nprice = 1\n")
    tasks = [{"content": "Raise it", "status": "in_progress", "activeForm": "Raising it"}]
    model.add(
        reply("Let me look at it.", call("TodoWrite", todos=tasks), chunk_size=4),
        reply(call("Read", file_path=str(shop)), call("Read", file_path=str(project / ".env"))),
        call("Edit", file_path=str(shop), old_string="price = 1", new_string="price = 2"),
        call("Write", file_path=str(project / "new.md"), content="```\n@@ -1 +1 @@\n"),
        "All done.",
    )
    editor.new(project)
    editor.answers.append("allow_once")

    assert editor.prompt("Raise the price.") == "end_turn"

    assert editor.text() == "Let me look at it.All done."
    assert len(editor.updates("agent_message_chunk")) > 2
    cards = editor.cards()
    assert [(card["kind"], card["status"], card["title"]) for card in cards] == [
        ("think", "completed", "Update the task list"),
        ("read", "completed", "Read shop.ini"),
        ("read", "failed", "Read .env"),
        ("edit", "completed", "Edit shop.ini"),
        ("edit", "completed", "Write new.md"),
    ]
    _tasks, read, denied, edit, write = cards
    assert read["locations"] == [{"path": str(shop)}]
    assert denied["locations"] == []
    assert edit["locations"] == [{"path": str(shop), "line": 1}]
    masked = "key = [secret:password]\nprice = "
    assert diffs_in(edit) == [(str(shop), f"{masked}1", f"{masked}2")]
    assert diffs_in(write) == [(str(project / "new.md"), None, "```\n@@ -1 +1 @@")]
    [request] = editor.requests()
    assert request["toolCall"]["toolCallId"] == edit["toolCallId"]
    assert diffs_in(request["toolCall"]) == diffs_in(edit)
    plans = editor.updates("plan")
    entry = {"content": "Raise it", "priority": "medium", "status": "in_progress"}
    assert [plan["entries"] for plan in plans] == [[entry]]
    assert editor.updates("usage_update")[-1]["cost"]["amount"] > 0
    assert secret not in editor.wire
    assert shop.read_text() == f"key = {secret}\nprice = 2\n"

    editor.close_session()
    editor.load(project, editor.session)

    assert editor.text("user_message_chunk") == "Raise the price."
    assert editor.text().split() == ["Let", "me", "look", "at", "it.", "All", "done."]
    assert editor.cards() == cards
    assert editor.updates("plan") == plans
    assert secret not in editor.wire

    assert editor.prompt("/diff") == "end_turn"
    assert ("\n-price = 1\n" in editor.text(), secret in editor.wire) == (True, False)
    assert editor.prompt("/undo") == "end_turn"
    assert "shop.ini" in editor.text()
    assert shop.read_text() == f"key = {secret}\nprice = 1\n"


def test_what_a_tool_prints_stays_off_the_wire(editor, model, project):
    model.add(call("shout"), "Done.")
    editor.new(project)

    assert editor.prompt("Shout.") == "end_turn"

    assert [card["status"] for card in editor.cards()] == ["completed"]
    assert editor.stderr.read_text().count("noise") == 3


def test_a_subagent_speaks_as_a_thought_and_asks_in_its_own_name(editor, model, project, orders):
    script = [reply("Buying now.", call("order", item="tea")), "Bought."]
    model.add(delegate("buyer", "Buy tea.", script), "We have tea.")
    editor.new(project)
    editor.answers.append("allow_once")

    editor.prompt("Get tea.")

    assert editor.requests()[0]["toolCall"]["title"] == "buyer: Order stock"
    assert editor.text() == "We have tea."
    assert "Buying now." in editor.text("agent_thought_chunk")
    assert orders() == ["tea"]


def test_slash_commands_are_listed_after_the_session_and_run(editor, model, project):
    editor.received.clear()
    editor.new(project)
    editor.wait_for(lambda: editor.updates("available_commands_update"))

    assert editor.received[0]["result"]["sessionId"] == editor.session
    [listing] = editor.updates("available_commands_update")
    assert {"compact", "undo", "hours"} <= {c["name"] for c in listing["availableCommands"]}
    assert editor.prompt("/hours Monday") == "end_turn"
    assert editor.text().strip() == "Open from nine on Monday."
    assert "Did you mean 'hours'?" in str(editor.refusal(editor.prompt, "/huors"))
    editor.prompt("/undo")
    assert editor.text().strip() == "There is nothing to undo."
    assert model.requests == []

    model.add("It lists hosts.", "<summary>We spoke of hosts.</summary>")
    editor.prompt("/etc/hosts is what?")
    assert "/etc/hosts is what?" in model.sent
    assert editor.prompt("/compact") == "end_turn"
    assert len(model.requests) == 2


def test_cancelling_ends_the_turn_and_the_prompt_behind_it(editor, model, project):
    model.add(reply("Never.", delay=600), "Here again.")
    editor.new(project)

    async def cancel_two():
        prompts = asyncio.gather(editor.prompting("First."), editor.prompting("Second."))
        while not model.requests:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await editor.agent.cancel(editor.session)
        return [response.stop_reason for response in await prompts]

    assert editor.run(cancel_two()) == ["cancelled", "cancelled"]
    assert editor.prompt("Third.") == "end_turn"
    assert editor.text() == "Here again."
    assert "Second." not in model.sent


def test_limits_and_failures_are_reported_as_what_they_are(editor, model, project, secret):
    (project / "agentkit.toml").write_text("max_turns = 1\n")
    model.add(call("Read", file_path="missing"), failure(400, f"No luck with {secret}."))
    editor.new(project)

    assert editor.prompt("Read it.") == "max_turn_requests"
    assert "The limit of 1 turns was reached." in editor.text()

    error = editor.refusal(editor.prompt, "Again.")
    assert "No luck with [secret:password]" in str(error)
    assert (error.code, error.data) == (-32603, {"status": "provider_error", "retryable": False})


def test_an_answer_that_is_cut_short_stops_with_max_tokens(editor, model, project):
    model.add(*[reply("More", stop_reason="max_tokens")] * 8)
    editor.new(project)

    assert editor.prompt("Go on.") == "max_tokens"
    assert "The answer is unfinished." in editor.text()
