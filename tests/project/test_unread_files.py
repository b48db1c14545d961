"""Other tools' files that have no effect are named, and none loads unseen."""

import pytest

from agentkit import Session, UsageError
from agentkit.checks.shared_files import unread_files
from agentkit.extending import prepare
from agentkit.project.files.workspace import Workspace
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, Turn, in_loop, setup_of, trust_all

SHIP = {".claude/commands/ship.md": "Ship $ARGUMENTS."}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({".claude/settings.json": "{}"}, [".claude/settings.json"]),
        ({".claude/rules/tone.md": "Be brief."}, [".claude/rules"]),
        ({".claude/CLAUDE.md": "Be brief."}, [".claude/CLAUDE.md"]),
        ({"AGENTS.md": "Ask @nobody.", "CLAUDE.md": "Be brief."}, ["CLAUDE.md"]),
        ({"AGENTS.md": "Follow @CLAUDE.md", "CLAUDE.md": "Be brief."}, []),
        ({"AGENTS.md": "Be brief.", "CLAUDE.md": "\ufeff@AGENTS.md\r\n"}, []),
        ({"CLAUDE.md": "Be brief."}, []),
    ],
)
def test_a_file_that_no_agent_reads_is_named(project, files, named):
    write_files(project, files)
    findings = unread_files(Workspace.find(project))
    assert [finding.message.split()[0] for finding in findings] == named


def test_a_new_skill_needs_trust_in_any_letter_case(project):
    write_files(project, {".claude/skills/old/SKILL.md": "Old."})
    trust_all(project)
    write_files(project, {".claude/skills/new/skill.md": "New."})
    assert not setup_of(Plain, project, extensions=["skills"]).commands
    trust_all(project)
    assert {"old", "new"} <= setup_of(Plain, project, extensions=["skills"]).commands.keys()


def test_misspelt_keys_and_misplaced_folders_are_named(project):
    header = "disable_model_invocation: true\nuser-invokable: false\nauthor: Me"
    files = {
        "kit/commands/ship.md": f"---\n{header}\n---\nShip.",
        "kit/agents/mate.md": "---\nname: mate\ndescription: Helps.\ntool: Read\n---\nHelp.",
        "kit/.claude-plugin/commands/lost.md": "Lost.",
    }
    write_files(project, files)
    skills = prepare(Plain, project=project, plugin_roots=["kit"])[1]["skills"]
    (misplaced,) = skills.left_out()
    assert "(kit/.claude-plugin/commands)" in misplaced
    taken, lost, tools = [one.message for one in skills.check() if one.level == "warning"]
    assert "ship.md:2: `disable_model_invocation` is taken for `disable-model-invocation`" in taken
    assert "`user-invokable` has no effect. Did you mean `user-invocable`?" in lost
    assert "Did you mean `tools`?" in tools


def test_check_says_who_goes_without_skills_and_never_points_to_itself(agentkit, project, model):
    empty = {f"kit/commands/empty-{number}.md": "" for number in range(40)}
    config = {"agentkit.toml": 'agents.shop.plugin_roots = ["kit"]', ".claude/settings.json": "{}"}
    write_files(project, SHIP | empty | config)
    report = agentkit.json("check")
    said = "\n".join(finding["message"] for finding in report["findings"])
    (line,) = [line for line in said.splitlines() if line.startswith("Not loaded for")]
    assert ("assistant" in line, "shop" in line) == (True, False)
    assert '.claude/commands. To turn the skills extension on, set extensions = ["skills"]' in line
    assert "permissions and hooks do not hold" in said
    assert "empty-39.md" in str(report["agents"])
    assert "lists them" not in str(report["agents"])


@in_loop
async def test_a_command_that_is_not_loaded_says_how_to_load_it(project, model):
    write_files(project, SHIP)
    model.add("One.", "Two.")
    async with Session.open(Plain, project=project) as session:
        with pytest.raises(UsageError, match=r"/ship is in \.claude/commands.*skills"):
            session.command("/ship now")
        (warning,) = Turn([event async for event in session.send("/ship now")]).notices("warning")
        assert warning.startswith("The message goes as plain text. /ship is in")
        assert not Turn([event async for event in session.send("/tmp is full")]).notices("warning")
