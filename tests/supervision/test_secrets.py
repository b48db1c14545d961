import base64
import json
import os
from urllib.parse import quote

import pytest

import agentkit
from agentkit import Session, UsageError, tool
from agentkit.runs import find_run
from agentkit.testing import call, delegate, rehearse, reply
from tests.support.command import stored_text
from tests.support.sessions import finish, in_loop, statuses
from tests.support.shop import TOKEN, Shop, ledger

MASK = "[secret:token]"
FORMS = [
    TOKEN,
    json.dumps(TOKEN)[1:-1],
    quote(TOKEN, safe=""),
    base64.b64encode(TOKEN.encode()).decode(),
]


def assert_clean(run, project):
    everywhere = run.sent + repr(run.events) + stored_text(project / ".agentkit")
    assert [form for form in [*FORMS, "s3cret"] if form in everywhere] == []


def test_a_secret_reaches_neither_model_nor_event_nor_file(project):
    (project / "a.txt").write_text("\n".join(FORMS))
    reads = [call("Read", file_path="a.txt"), call("Grep", pattern=".", output_mode="content")]
    run = rehearse(
        type("Careless", (Shop,), {"prompt": f"Use {TOKEN}", "context": lambda self: TOKEN}),
        f"My token is {TOKEN}.",
        attach=[project / "a.txt"],
        script=[
            *(call("leak", how=how) for how in ("return", "tool_error", "crash")),
            *reads,
            delegate(
                "scout", "Look.", [*reads, call("Bash", command="cat a.txt; exit 1"), "Seen."]
            ),
            "Done.",
        ],
        project=project,
    )
    assert_clean(run, project)
    assert statuses(run) == ["ok", "error", "error", "ok", "ok", "ok", "ok", "ok", "error"]
    assert all(MASK in made.text for made in run.calls if made.tool != "Agent")
    failures = [e for e in find_run("last", project).transcript() if e.get("status") == "error"]
    assert failures[1]["text"] == f"ValueError: the token is {MASK}"


def test_a_secret_split_across_chunks_is_caught(project):
    run = rehearse(
        Shop, "Go.", script=[reply(f"It is {TOKEN}, so s3", chunk_size=3)], project=project
    )
    texts = [event.text for event in run.events if event.type == "text"]
    assert len(texts) > 3
    assert "".join(texts) == run.result.text == f"It is {MASK}, so s3"
    assert_clean(run, project)


def test_the_providers_key_is_a_secret_too():
    run = rehearse(Shop, "Is scripted-model-key mine?", script=["Yes."])
    assert "Is [secret:ANTHROPIC_API_KEY] mine?" in run.sent


def test_a_placeholder_is_filled_only_for_its_bound_tools(project):
    script = [call(name, item="{{secret:pin}}") for name in ("order", "stock")]
    script += [
        call("stock", item="{{secret:token}}"),
        call("Write", file_path="a", content="{{secret:pin}}"),
    ]
    run = rehearse(
        Shop,
        "Go.",
        script=[*script, "Done."],
        answers=["yes"],
        project=project,
        writable_dirs=["."],
        secrets={"pin": {"env": "PIN", "tools": ["order"]}},
        env={"PIN": "open-sesame"},
    )
    assert statuses(run) == ["ok", "denied", "denied", "denied"]
    assert ledger(project) == ["order open-sesame"]
    assert run.questions[0].detail == "item: {{secret:pin}}\ntakes: 0"
    assert "{{secret:pin}} in mcp__shop__order" in run.sent
    assert "open-sesame" not in run.sent + stored_text(project / ".agentkit")


def test_a_secret_cannot_be_bound_to_a_tool_that_would_store_it():
    with pytest.raises(UsageError, match="could show or store it"):
        rehearse(
            Shop, "Go.", script=[], secrets={"pin": {"value": "open-sesame", "tools": ["Bash"]}}
        )


def test_an_edit_keeps_the_real_value_and_the_mask_is_never_written(project):
    file = project / "app.ini"
    file.write_text(f"token={TOKEN}\nport=1\n")
    run = rehearse(
        Shop,
        "Go.",
        script=[
            call("Read", file_path="app.ini"),
            call("Write", file_path="app.ini", content=f"token={MASK}\nport=2\n"),
            call("Edit", file_path="app.ini", old_string=f"token={MASK}", new_string=f"key={MASK}"),
            call("Edit", file_path="app.ini", old_string="port=1", new_string="port=2"),
            "Done.",
        ],
        project=project,
        writable_dirs=["."],
    )
    assert statuses(run) == ["ok", "denied", "denied", "ok"]
    assert file.read_text() == f"token={TOKEN}\nport=2\n"
    assert_clean(run, project)


def test_a_file_that_changes_on_disk_is_not_sent_behind_the_scrubbers_back(project):
    class Changing(Shop):
        @tool(effect="write")
        def fill(self):
            path = self.settings.project / "a.txt"
            path.write_text(f"token={TOKEN}\n")
            os.utime(path, (path.stat().st_atime, path.stat().st_mtime + 10))

    script = [
        call("Write", file_path="a.txt", content="token=\n"),
        call("fill"),
        call("stock"),
        "Done.",
    ]
    assert_clean(
        rehearse(Changing, "Go.", script=script, project=project, writable_dirs=["."]), project
    )


def test_a_secret_given_as_a_flag_is_not_saved_with_the_run(project, model):
    model.add("Ok.")
    agentkit.run(
        Shop,
        "Go.",
        project=project,
        config={"store": "Bean", "token": "from-a-flag"},
        secrets={"a": "another"},
    )
    record = json.loads((find_run("last", project).folder / "run.json").read_text())
    assert record["options"]["config"] == {"store": "Bean"}
    assert record["options"]["secrets"] == {}


@in_loop
async def test_a_secret_added_later_is_scrubbed_from_the_resumed_conversation(project, model):
    model.add("Ok.", "Ok.")
    async with Session.open(Shop, project=project) as session:
        await finish(session.send("It is hunter-two."))
    async with Session.resume(
        "last", agent=Shop, project=project, secrets={"p": "hunter-two"}
    ) as session:
        await finish(session.send("Again."))
    assert "It is [secret:p]." in json.dumps(model.requests[1])
