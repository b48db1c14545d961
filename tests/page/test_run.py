"""A run's screen, and starting a run."""

import json

from playwright.sync_api import expect

from agentkit.runs import find_run, list_runs
from agentkit.testing import call, reply
from agentkit.testing.rehearsal import write_files
from tests.support.browser import PHONE, button, send
from tests.support.command import wait_for
from tests.support.scene import plain_png

REPLY = """| Item | Tins |
|---|--:|
| **Tea** | 2 |

```sh
echo "<b>"
```

<img src=x onerror="document.title=1"> [docs](https://example.test/a) [run](javascript:alert(1))
![chart](https://example.test/leak?data=1) [out](#token=other)
"""


def test_a_reply_streams_from_another_process_and_is_drawn_safely(
    serve, agentkit, model, project, visit
):
    model.add(call("order"), reply(REPLY, "So far **so good**.", fault="stall"))
    process = agentkit.start("run", "shop", "Go.", "--on-ask", "wait")
    page = visit(serve(), viewport=PHONE)
    page.get_by_role("link", name="Go.").click()
    button(page, "Yes").click()

    expect(page.get_by_role("cell", name="Tea").locator("strong")).to_be_visible()
    expect(page.locator("pre code")).to_have_text('echo "<b>"')
    expect(page.locator("strong", has_text="so good")).to_be_visible()
    assert "so good" not in json.dumps(list(find_run("last", project).transcript()))
    links = [link.get_attribute("href") for link in page.locator(".markdown a").all()]
    assert links == ["https://example.test/a", "https://example.test/leak?data=1"]
    expect(page.locator("main img, main b")).to_have_count(0)
    expect(page.get_by_role("table")).to_have_count(1)

    page.reload()  # A reader who comes in the middle gets the reply from its start.
    expect(page.locator("strong", has_text="so good")).to_be_in_viewport()
    expect(page.get_by_role("table")).to_have_count(1)
    button(page, "Stop").click()
    expect(page.get_by_role("alert")).to_contain_text("another process")
    process.kill()
    expect(page.locator(".bar")).to_contain_text("Interrupted")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_approved_edit_keeps_its_diff_and_can_be_undone(serve, model, project, visit):
    lines = [f"line {number} {'x' * 60}\n" for number in range(1, 101)]
    config = 'writable_dirs = ["."]\nrules.ask = "Edit"'
    write_files(project, {"agentkit.toml": config, "a.txt": "".join(lines)})
    edit = call("Edit", file_path="a.txt", old_string="".join(lines[49:90]), new_string="new\n")
    model.add(call("Read", file_path="a.txt"), edit, "Edited.")
    served = serve()
    *_, parked = served.client.start("shop", "Edit.")
    write_files(find_run("last", project).folder, {"files/out/list.csv": "tea,2"})
    page = visit(served, f"runs/{parked.run}")
    expect(page.locator(".removed").first).to_have_text(f"50-{lines[49]}")
    button(page, "Yes").click()

    changes = page.locator("section", has_text="Changed files")
    expect(changes).not_to_contain_text("undone")
    changes.get_by_text("+1 \N{MINUS SIGN}41").click()
    expect(changes.locator(".removed").last).to_have_text(f"90-{lines[89]}")
    button(page, "Undo the latest changes").click()
    expect(page.get_by_text("Restored a.txt")).to_be_visible()
    expect(button(page, "Undo the latest changes")).to_have_count(0)
    expect(changes).to_contain_text("Latest changes undone")
    assert (project / "a.txt").read_text() == "".join(lines)

    page.get_by_text("out/list.csv").click()
    expect(page.get_by_text("tea,2")).to_be_visible()
    with page.expect_download() as saved:
        button(page, "Download").click()
    assert (saved.value.suggested_filename, saved.value.path().read_text()) == ("list.csv", "tea,2")


def test_a_chat_has_attachments_commands_mode_model_stop_and_fork(serve, model, project, visit):
    (project / "agentkit.toml").write_text('extensions = ["awareness", "memory"]')
    page = visit(serve("shop"), "chat", viewport=PHONE)
    expect(page.get_by_label("Mode", exact=False).first).to_have_value("guided")
    page.locator("select").nth(1).select_option("interactive")
    files = [
        {"name": "shelf é.png", "mimeType": "image/png", "buffer": plain_png()},
        {"name": "list.txt", "mimeType": "text/plain", "buffer": b"Oolong"},
    ]
    page.get_by_label("Attach").set_input_files(files)
    model.add("Seen.")
    send(page, "Look.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Seen.")
    expect(page.get_by_role("log").locator("img")).to_have_js_property("naturalWidth", 96)
    (run,) = list_runs(project)
    assert (run.options["mode"], "Oolong" in model.sent) == ("interactive", True)

    for line, said in (
        ("/nonsense", "There is no command /nonsense"),
        ("/mode autonomous", "Give one of: plan, interactive, guided"),
        ("/mode Guided", "Mode: guided"),
        ("/model opus", "Model: opus"),
        ("/usage", "Tokens: 100 in, 20 out"),
        ("/undo", "There is nothing to undo."),
        ("/help", "/compact Summarise"),
    ):
        send(page, line)
        expect(page.locator(".composer")).to_contain_text(said)
    assert len(model.requests) == 1

    model.add(reply("Long.\n\n" * 80, "Unfinished.", fault="stall"))
    send(page, " /etc is a folder")
    expect(page.get_by_text("Unfinished")).to_be_in_viewport()
    assert "opus" in model.requests[-1]["model"]
    expect(page.locator(".cost")).to_be_in_viewport()
    expect(button(page, "Stop")).to_be_in_viewport()
    button(page, "Stop").click()
    expect(page.locator(".bar")).to_contain_text("Interrupted")
    expect(page.get_by_text("Unfinished")).to_have_count(1)
    expect(page.get_by_role("link", name="Inbox")).to_be_in_viewport()
    page.get_by_label("Message").fill("/")
    page.wait_for_timeout(300)  # The page has grown by now, and must not have followed its end.
    assert (
        page.get_by_label("Message").bounding_box()["y"] > page.locator(".cost").bounding_box()["y"]
    )

    model.add("Forked.")
    page.get_by_label("In a fork").check()
    send(page, "Another way.")
    expect(page.get_by_role("log")).to_contain_text("Forked.")
    assert run.id not in page.url
    expect(page.get_by_role("link", name="a fork of")).to_have_attribute("href", f"#/runs/{run.id}")
    assert find_run(run.id, project).status == "interrupted"


def test_a_skill_runs_as_a_slash_command(serve, model, project, visit, monkeypatch):
    skill = "---\nname: count\ndescription: Count a shelf.\n---\nCount the $ARGUMENTS shelf."
    config = 'extensions = ["skills"]'
    write_files(project, {"agentkit.toml": config, ".claude/skills/count/SKILL.md": skill})
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    page = visit(serve("shop"), "chat")
    page.get_by_label("Message").fill("/co")
    button(page, "/count Count a shelf.").click()
    model.add("Nine.")
    page.keyboard.type("top\n")
    expect(page.get_by_role("log")).to_contain_text("Nine.")
    assert "Count the top shelf." in model.sent


def test_a_draft_outlives_a_question_and_a_restart_of_the_server(serve, model, visit):
    model.add(call("order"), "Ordered.", "Heard.")
    served = serve()
    *_, parked = served.client.start("shop", "Go.")
    page = visit(served, f"runs/{parked.run}")
    message = page.get_by_label("Message")
    send(page, "And the coffee?")
    expect(page.get_by_role("alert")).to_contain_text("Answer the question first")
    button(page, "Yes").click()
    expect(page.locator(".bar")).to_contain_text("Finished")
    expect(page.get_by_role("alert")).to_have_count(0)

    served.process.terminate()
    served.process.wait()
    expect(page.get_by_text("No live connection")).to_be_visible()
    message.press("Enter")
    expect(page.locator(".composer")).to_contain_text("The server cannot be reached.")
    serve("--port", served.url.rpartition(":")[2])
    expect(page.get_by_text("No live connection")).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.reload()
    expect(message).to_have_value("And the coffee?")
    message.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Heard.")
    expect(message).to_have_value("")
    wait_for(lambda: model.sent.count("And the coffee?") == 1)
