"""What the transcript and a question say of a call: who settled it, and exactly what it does."""

import json
import re
import sys
import unicodedata
from difflib import unified_diff

from hypothesis import given
from hypothesis import strategies as st

from agentkit import Session
from agentkit.inert import inert, spelt_out
from agentkit.project.files.hunks import hunks as hunks_of
from agentkit.runs import find_run
from agentkit.supervision.diffs import diff, diff_of_edit
from agentkit.testing import call
from tests.support.receiver import Pager
from tests.support.sessions import Person, finish, in_loop
from tests.support.shop import TOKEN, Shop


class PersonWhoLeaves(Person):
    async def ask(self, question):
        if not self.answers:
            raise EOFError
        return await super().ask(question)


@in_loop
async def test_each_decision_says_who_made_it_and_a_diff_holds_no_secret(model, project):
    (project / "a.ini").write_text(f"token={TOKEN}\nport=1\n")
    decisions = [
        (call("Read", file_path="a.ini"), "allow", "mode"),
        (
            call("Edit", file_path="a.ini", old_string="port=1", new_string="port=2"),
            "allow",
            "rule",
        ),
        (call("Read", file_path=".env"), "deny", "gate"),
        (call("scrap"), "deny", "person"),
        (call("order"), "allow", "person"),
        (call("order"), "allow", "earlier_yes"),
        (call("scrap"), "deny", "nobody"),
    ]
    model.add(*(step for step, _verdict, _by in decisions), "Done.")
    settings = {"writable_dirs": ".", "rules": {"allow": "Edit"}, "on_ask": "deny"}
    asker = PersonWhoLeaves("no", "always")
    async with Session.open(Shop, project=project, asker=asker, **settings) as session:
        await finish(session.send("Go."))
    entries = list(find_run("last", project).transcript())
    recorded = [(entry["verdict"], entry["decided_by"]) for entry in entries if "verdict" in entry]
    assert recorded == [(verdict, by) for _step, verdict, by in decisions]
    (changed,) = [entry["diff"] for entry in entries if "diff" in entry]
    assert changed == "@@ -1,2 +1,2 @@\n token=[secret:token]\n-port=1\n+port=2"


def patched(lines, hunks):
    """Apply a unified diff, checking each line that it quotes."""
    result = []
    position = 0
    for line in filter(None, hunks.split("\n")):
        if header := re.match(r"@@ -(\d+)(,0)?", line):
            start = int(header[1]) - (not header[2])
            result += lines[position:start]
            position = start
            continue
        if line[0] != "+":
            assert lines[position] == line[1:]
            position += 1
        if line[0] != "-":
            result.append(line[1:])
    return result + lines[position:]


some_lines = st.lists(st.sampled_from(["a", "b", "", "@@ -9 +9 @@", "-a"]), max_size=12)


@given(some_lines, some_lines, st.sampled_from([0, 6000]), st.sampled_from([0, 6000]))
def test_a_diff_turns_one_file_into_the_other_however_long(old, new, above, below):
    def file(middle):
        return [*map(str, range(above)), *middle, *map(str, range(-below, 0))]

    hunks = diff(*("".join(f"{line}\n" for line in file(middle)) for middle in (old, new)))
    assert patched(file(old), hunks) == file(new)
    assert hunks.count("\n") < 50


@given(some_lines, some_lines)
def test_hunks_are_those_of_difflib(old, new):
    assert list(hunks_of(old, new)) == list(unified_diff(old, new, lineterm=""))[2:]


def test_a_table_that_is_too_costly_to_match_up_still_has_a_true_diff():
    def removed(rows, every):
        changed = [row if number % every else "new" for number, row in enumerate(rows)]
        hunks = diff("\n".join(rows), "\n".join(changed))
        assert patched(rows, hunks) == changed
        return hunks.count("\n-")

    assert removed([f"row {number}" for number in range(4900)], every=10) == 490
    assert removed([f"row {number % 100}" for number in range(4900)], every=2) > 2450


def test_an_edit_is_shown_in_its_file_only_if_it_is_sure_to_apply():
    edit = {"old_string": "a", "new_string": "b"}
    assert diff_of_edit("x\na\n", edit) == "@@ -1,2 +1,2 @@\n x\n-a\n+b"
    assert diff_of_edit("a\na\n", edit) == diff_of_edit(None, edit) == "@@ -1 +1 @@\n-a\n+b"
    assert diff_of_edit("a\na\n", {**edit, "replace_all": True}).count("+b") == 2
    assert diff("a\n", "a") == "@@ -1,2 +1 @@\n a\n-"


def test_invisible_characters_are_spelt_out_and_prose_keeps_what_it_needs():
    everything = map(chr, range(sys.maxunicode + 1))
    formatting = [one for one in everything if unicodedata.category(one) == "Cf"]
    left = [unicodedata.name(one) for one in formatting if spelt_out(one) == one]
    drawn = ("ARABIC", "SYRIAC", "KAITHI", "EGYPTIAN", "INTERLINEAR")
    assert [name for name in left if not name.startswith(drawn)] == []
    prose = "\U0001f469\u200d\U0001f4bb \u2764\ufe0f \u0645\u06cc\u200c\u0631\u0648\u0645"
    assert inert(prose) == prose
    assert inert("a\u200b\U000e0041") == r"a\u200b\U000e0041"


def test_every_front_end_gets_them_spelt_out(agentkit, serve, model, project, monkeypatch):
    pager = Pager(project)
    monkeypatch.setenv("AGENTKIT_NOTIFY__COMMAND", "./page me")
    item = "t\u200be\u200da\U000e0041"
    model.add(call("order", item=item))
    served = serve()
    hello = {"model": "shop", "messages": [{"role": "user", "content": "Go."}]}
    completion = served.http.post("/v1/chat/completions", json=hello).json()
    question = find_run("last", project).question
    for shown in (
        question.detail,  # Telegram, MCP and the page draw this.
        completion["choices"][0]["message"]["content"],
        agentkit("inbox").stdout,
        agentkit("runs", "show", "last").stdout,
        pager.all()[0]["body"],
    ):
        assert r"t\u200be\u200da\U000e0041" in shown
        assert "\u200d" not in shown
    assert (
        json.loads(agentkit("inbox", "--output", "json").stdout)[0]["question"]["arguments"]["item"]
        == item
    )
