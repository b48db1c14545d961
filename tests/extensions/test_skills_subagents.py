"""Subagent files, and a project's own commands and subagents."""

import json
import sys
from pathlib import Path

import pytest

from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.spec.markdown import load_markdown_agent
from agentkit.testing import call, delegate, rehearse
from agentkit.testing.rehearsal import write_files
from agentkit.toolbox.assembly import assemble
from tests.support import mcp_server
from tests.support.sessions import Plain, setup_of, statuses


class Baker(Plain):
    plugin_roots = ("bakery",)
    builtin_tools = ("Read", "Grep", "WebFetch")


class Local(Plain):
    extensions = ("skills",)


def subagent(header, body="Taste."):
    return f"---\nname: taster\ndescription: Tastes.\n{header}\n---\n{body}"


@pytest.mark.parametrize(
    ("header", "tools"),
    [
        ("", {"Read", "Grep", "WebFetch"}),
        ("tools:", {"Read", "Grep", "WebFetch"}),
        ("tools: '*'", {"Read", "Grep", "WebFetch"}),
        ("tools: []", set()),
        ("Tools: Read Glob", {"Read", "Glob"}),
        ("disallowedTools: WebFetch(domain:example.com), Gr*", {"Read"}),
        ("tools: [Read, Grep]\ndisallowed-tools: Grep", {"Read"}),
    ],
)
def test_a_subagent_without_tools_has_its_parents(project, header, tools):
    write_files(project, {"bakery/agents/taster.md": subagent(header)})
    [taster] = assemble(setup_of(Baker, project)).subagents
    assert {name for name in taster.tools if "__" not in name} == tools


def test_an_agent_that_runs_on_its_own_has_no_parent(project):
    write_files(project, {"taster.md": subagent("hooks: {Stop: []}")})
    agent = load_markdown_agent(project / "taster.md")
    assert agent.builtin_tools == ("Read", "Grep", "Glob")
    assert [finding.message[-7:] for finding in agent().check()] == [" hooks."]


def test_a_subagent_has_its_turns_its_variables_and_its_skills(project):
    text = subagent("maxTurns: 3\nskills: [crumb]\ntools: Skill", "See ${CLAUDE_PLUGIN_ROOT}. $0")
    write_files(
        project, {"bakery/agents/a.md": text, "bakery/skills/crumb/SKILL.md": "Look close."}
    )
    setup = setup_of(Baker, project)
    [taster] = assemble(setup).subagents
    assert taster.prompt.startswith(f"See {project}/bakery. $0")
    assert "Look close." in taster.prompt
    assert (taster.max_turns, taster.tools, setup.warnings) == (3, ["mcp__skills__skill"], [])


def test_a_subagent_gets_its_plugins_server_by_the_formats_names(project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    tool = "mcp__plugin_bakery_my-oven"
    server = {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/oven.py"]}
    files = {
        "bakery/oven.py": Path(mcp_server.__file__).read_text(),
        "bakery/.mcp.json": json.dumps({"my-oven": server}),
        "bakery/agents/taster.md": subagent(f"tools: {tool}\ndisallowedTools: {tool}__die"),
        "bakery/agents/heir.md": "Read what you like.",
    }
    script = [
        delegate("taster", "Look.", [call(f"{tool}__look"), call(f"{tool}__die"), "Seen."]),
        delegate("heir", "Look.", [call(f"{tool}__look"), "Seen."]),
        "Done.",
    ]
    run = rehearse(Baker, "Go.", script=script, files=files, project=project)
    assert [made.text for made in run.calls].count("looked at None") == 2
    assert statuses(run).count("ok") == 4


def test_a_projects_own_commands_and_subagents_wait_for_trust(agentkit, project):
    files = {".claude/skills/knead/SKILL.md": "Knead.", ".claude/commands/oven/heat.md": "Heat."}
    write_files(project, files | {".claude/agents/staff/a.md": subagent("")})
    trust.accept({".claude/skills": ["knead"]}, Workspace.find(project))  # As it was ever recorded.
    setup = setup_of(Local, project)
    assert (list(setup.commands), setup.subagents) == (["knead", "project:knead"], [])
    assert setup.warnings == [
        "Not loaded until you run `agentkit trust`: .claude/commands, .claude/agents"
    ]

    assert '.claude/agents = ["staff/a.md"]' in agentkit("trust").stdout
    setup = setup_of(Local, project, writable_dirs=["."])
    assert ("oven:heat" in setup.commands, setup.subagents[0].name) == (True, "taster")
    assert setup.files.is_read_only(".claude/agents/staff/a.md")
    assert setup.warnings == []

    write_files(project, {".claude/agents/new.md": "Surprise."})
    assert setup_of(Local, project).subagents == []


def test_a_skill_that_is_linked_into_both_folders_loads_once(project, monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    write_files(project, {".agents/skills/a/SKILL.md": "Go.", ".claude/skills/x/b/SKILL.md": "Go."})
    (project / ".claude/skills/a").symlink_to("../../.agents/skills/a")
    setup = setup_of(Local, project)
    assert list(setup.commands) == ["a", "project:a"]
    [warning] = setup.warnings
    assert ".claude/skills/x/b/SKILL.md" in warning
