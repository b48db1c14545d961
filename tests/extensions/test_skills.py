import json

import pytest
from pydantic import BaseModel

from agentkit import Finding, Session
from agentkit.extending import prepare
from agentkit.testing import call, delegate, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, finish, in_loop, statuses

SORT = """---
name: sort
description: Sorts mail. Use when: the inbox is full
---
Sort $ARGUMENTS now."""


class Skilled(Plain):
    plugin_roots = ("team",)


def skill(name, body="Body.", plugin="team", extra=""):
    text = f"---\nname: {name}\ndescription: About {name}.\n{extra}---\n{body}"
    return {f"{plugin}/skills/{name}/SKILL.md": text}


def system_text(run):
    return run.requests[0]["system"][-1]["text"]


@pytest.mark.parametrize("text", [SORT, "\ufeff" + SORT.replace("\n", "\r\n")])
def test_a_skill_that_breaks_the_format_is_offered_and_check_warns(project, text):
    files = {"team/skills/sort/SKILL.md": text, "team/skills/bad/SKILL.md": b"\xff"}
    run = rehearse(
        Skilled,
        "Go.",
        script=[call("skill", name="sort", arguments="mail"), "Ok."],
        files=files,
        project=project,
    )
    assert "- sort: Sorts mail. Use when: the inbox is full" in system_text(run)
    assert "Sort" not in system_text(run).replace("Sorts", "")
    assert run.calls[0].text.endswith("Sort mail now.")
    skills = prepare(Skilled, project=project)[1]["skills"]
    [left_out] = skills.left_out()
    assert "bad/SKILL.md is not UTF-8" in left_out
    loaded, fault = skills.check()
    assert loaded == Finding("ok", "Skills of team (team), 1 loaded: sort.")
    assert fault.message.startswith(f"{project}/team/skills/sort/SKILL.md:3:")


def test_the_filter_keeps_named_skills_and_check_names_an_absent_one(project):
    write_files(project, skill("a") | skill("b"))
    agent = type("Picky", (Skilled,), {"skills": ("a", "absent")})
    skills = prepare(agent, project=project)[1]["skills"]
    assert [command.name for command in skills.commands()] == ["a", "team:a"]
    _loaded, unwanted, absent = skills.check()
    assert unwanted == Finding("ok", "Not among the agent's `skills`: team:b.")
    assert (absent.level, "'absent'" in absent.message) == ("error", True)


def test_arguments_and_folders_are_filled_in_once(use, project):
    body = "$0|$ARGUMENTS[1]|$who|$5.00|${CLAUDE_SKILL_DIR}"
    write_files(project, skill("a", body, extra="arguments: [what, who]\n") | skill("b"))
    filled, appended = use(
        call("skill", name="a", arguments="'$1 x' me"),
        call("skill", name="b", arguments="it's"),
        agent=Skilled,
    )
    assert filled.text.endswith(f"$1 x|me|me|$5.00|{project}/team/skills/a")
    assert appended.text.endswith("Body.\n\nARGUMENTS: it's")


def test_a_command_in_a_skill_runs_only_by_opting_in_and_through_the_gate(use, project):
    write_files(project, skill("a", 'Got !`echo "$ARGUMENTS"; cat .env`') | {".env": "canary"})
    agent = type("WithBash", (Skilled,), {"builtin_tools": ("Bash",)})
    load = call("skill", name="a", arguments="$(echo injected) !`id`")
    assert "not run" in use(load, agent=agent)[0].text
    assert "plan mode" in use(load, agent=agent, skill_shell=True, mode="plan")[0].text
    text = use(load, agent=agent, skill_shell=True)[0].text
    assert ("$(echo injected) !`id`\ncat: .env" in text, "canary" in text) == (True, False)


def test_names_subagents_and_what_a_skill_cannot_widen():
    files = skill("a", extra="allowed-tools: Bash\n") | skill("a", plugin="other") | {
        "other/.claude-plugin/plugin.json": '{"name": "named"}',
        "team/commands/mine.md": "---\ndisable-model-invocation: true\n---\nOnly by hand.",
        "team/agents/critic.md": "---\ntools: Read, LS\nmodel: inherit\n---\nCriticise.",
    }  # fmt: skip
    script = [*(call("skill", name=n) for n in ("a", "team:a", "mine")), call("Bash", command="id")]
    script += [
        delegate("critic", "Read it.", [call("Read", file_path="team/commands/mine.md"), "Read."]),
        "Ok.",
    ]
    run = rehearse(Plain, "Go.", script=script, files=files, plugin_roots=["team", "other"])
    assert "- team:a: About a.\n- named:a: About a." in system_text(run)
    assert statuses(run) == ["error", "ok", "error", "denied", "ok", "ok"]


def test_a_long_listing_gives_way_to_a_search():
    files = {path: text for n in range(400) for path, text in skill(f"skill-{n}").items()}
    run = rehearse(Skilled, "Go.", script=[call("find_skill", query="271"), "Ok."], files=files)
    assert len(system_text(run)) < 200
    assert run.calls[0].text == "- skill-271: About skill-271."


def test_the_projects_own_skills_need_trust_and_a_link_opens_nothing(project, monkeypatch):
    write_files(project, skill("a", plugin=".claude") | {".env": "canary", "team/commands/x": ""})
    (project / "team/commands/leak.md").symlink_to("../../.env")
    assert list(prepare(Skilled, project=project)[1]["skills"].commands()) == []
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    assert "a" in [c.name for c in prepare(Skilled, project=project)[1]["skills"].commands()]


def test_a_person_types_a_skill_but_a_pipe_cannot(agentkit, terminal, model, project):
    write_files(
        project, {"team/skills/sort/SKILL.md": SORT, "agentkit.toml": "plugin_roots = ['team']"}
    )
    model.add("One.", "Two.", "Three.")
    agentkit("run", "assistant", input="/sort piped")
    assert "Sort piped" not in model.sent
    agentkit("run", "assistant", "/sort the post", input="A letter.")
    assert "Sort the post now.\n\n<input>\nA letter." in model.sent
    assert "Did you mean 'sort'" in agentkit("run", "assistant", "/srot", code=2).stderr
    screen = terminal("chat", "assistant")
    screen.see("tokens")
    screen.type("/so\t")
    screen.see("/sort")
    screen.type(" by hand\r")
    screen.see("Three.")
    assert "Sort by hand now." in model.sent


class Tally(BaseModel):
    letters: int


@in_loop
async def test_a_skill_runs_for_a_typed_result_and_the_session_goes_on_in_words(project, model):
    write_files(project, {"team/skills/sort/SKILL.md": SORT})
    model.add("Hello.", call("StructuredOutput", letters=3), "In words.")
    async with Session.open(Skilled, project=project) as session:
        await finish(session.send("Hi."))
        assert await session.run_skill("sort", "it", output=Tally) == Tally(letters=3)
        assert (await finish(session.send("And?"))).text == "In words."
    assert "StructuredOutput" not in json.dumps(model.requests[-1]["tools"])
