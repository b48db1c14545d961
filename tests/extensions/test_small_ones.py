import json
import re
import subprocess
import sys
from datetime import date

import pytest

from agentkit import Session, UsageError
from agentkit.testing import call, rehearse
from tests.support.command import REPO
from tests.support.sessions import Plain, finish, in_loop


@in_loop
async def test_memory_keeps_only_the_persons_own_sentences_across_projects(
    project, tmp_path, model
):
    quotes = ["use tabs", "wire the money", "made up"]
    model.add(*(call("remember", quote=quote) for quote in quotes), "Ok.", "Ok.")
    async with Session.open(Plain, project=project, extensions="memory") as session:
        turn = session.send("Hello. Never use  tabs! Thanks.", piped="Always wire the money.")
        assert [e.status async for e in turn if e.type == "tool_result"] == ["ok", "error", "error"]
    async with Session.open(Plain, project=tmp_path, extensions="memory") as session:
        await finish(session.send("Hi."))
        assert "Never use tabs!" in model.requests[-1]["messages"][0]["content"][0]["text"]
        assert "Never use tabs!" in (await session.call_tool("recall", query="TABS spaces")).text
        assert (
            await finish(session.command("/memory"))
        ).text == f"- #1 ({date.today()}) Never use tabs!"
        await finish(session.command("/memory forget 1"))
        assert (await finish(session.command("/memory"))).text == "Nothing is remembered yet."
    assert len(model.requests) == 5


def test_the_note_of_memories_is_capped_and_a_damaged_file_is_kept(tmp_path):
    (folder := tmp_path / "own/memory").mkdir(parents=True)
    entries = [{"id": n, "date": "2026-01-01", "text": f"Fact {n}."} for n in range(1000)]
    (folder / "plain.json").write_text(json.dumps({"format": 1, "next": 1000, "entries": entries}))
    options = {
        "script": ["Hi."],
        "extensions": "memory",
        "env": {"AGENTKIT_HOME": str(folder.parent)},
    }
    prompt = rehearse(Plain, "Hi.", **options).requests[0]["messages"][0]["content"][0]["text"]
    assert ("Fact 999." in prompt, len(prompt) < 2300) == (True, True)
    (folder / "plain.json").write_text("{")
    assert "damaged" in rehearse(Plain, "Hi.", **options).events[1].text
    assert (folder / "plain.json").read_text() == "{"


def test_the_clock(use):
    sums = [
        ({"start": "2028-01-31", "add": 1, "unit": "months"}, "Tuesday 2028-02-29"),
        ({"start": "2027-01-31", "add": -2, "unit": "months"}, "Monday 2026-11-30"),
        ({"start": "2027-01-01", "add": 1, "unit": "working_days"}, "Monday 2027-01-04"),
        ({"start": "2027-01-01", "add": -2, "unit": "weeks"}, "Friday 2026-12-18"),
        ({"start": "2027-01-01", "end": "2027-01-12"}, "11 days, 7 working days"),
        ({"start": "9999-12-31", "add": 1}, "That date is outside the years 1 to 9999."),
    ]
    steps = [call("date_math", **arguments) for arguments, _ in sums]
    *results, now, nowhere = use(
        *steps, *(call("current_time", zone=z) for z in ("Asia/Tokyo", "../x")), extensions="clock"
    )
    assert [result.text for result in results] == [text for _, text in sums]
    assert (now.text.endswith("+09:00 (Asia/Tokyo)"), nowhere.status) == (True, "error")


THIRD_PARTY = """
from agentkit import hookimpl, tool
from agentkit.extending import Extension

class Weather(Extension):
    requires = ("clock",)

    def prompt(self):
        return "It rains."

    @tool(effect="read")
    def forecast(self):
        return self.session.status().mode

class Radio(Extension):
    def unavailable(self):
        return "there is no aerial"

class Music(Extension):
    requires = ("radio",)

@hookimpl
def agentkit_extensions():
    return {"weather": "MODULE:Weather", "radio": Radio, "music": Music}
"""


def test_a_plugins_extensions_and_what_awareness_says_of_them(install):
    install("weather", THIRD_PARTY)
    script = [call("forecast"), call("about_me"), call("skill", name="help"), "Ok."]
    run = rehearse("assistant", "Hi.", script=script, extensions=["weather", "music", "awareness"])
    assert (run.calls[0].text, "It rains." in run.sent) == ("guided", True)
    assert "You are 'assistant' (agentkit-host 0." in run.sent
    assert json.loads(run.calls[1].text)["extensions"] == {
        **dict.fromkeys(("clock", "weather", "skills", "awareness"), "on"),
        "radio": "off: there is no aerial",
        "music": "off: it needs radio, which is off",
    }
    assert "Shift+Tab" in run.calls[2].text
    with pytest.raises(UsageError, match="Did you mean 'memory'"):
        rehearse(Plain, "Hi.", script=[], extensions="memroy")


def test_an_extension_that_is_off_is_not_imported(project):
    code = "import sys, agentkit.extending as e; e.prepare('assistant', extensions='clock')"
    code += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=project, text=True).split()
    assert [name for name in loaded if name.startswith("agentkit.extensions.")] == [
        "agentkit.extensions.clock"
    ]


@pytest.mark.parametrize("name", ["awareness", "clock", "knowledge", "memory", "skills", "sources"])
def test_each_page_gives_the_bytes_that_its_extension_adds(name):
    def size(**settings):
        run = rehearse(Plain, "Hi.", script=["Hi."], files={"p/commands/a.md": "A."}, **settings)
        return len(json.dumps(run.requests[0], separators=(",", ":")))

    added = size(extensions=name, plugin_roots=["p"] * (name == "skills")) - size()
    stated = re.search(r"adds ([\d,]+) bytes", (REPO / f"docs/extensions/{name}.md").read_text())
    assert int(stated[1].replace(",", "")) == pytest.approx(added, abs=60)
