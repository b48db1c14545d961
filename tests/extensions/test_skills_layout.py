"""Every place that a plugin's file may be, and the account of each."""

import json

import pytest

from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, setup_of

MANIFEST = "bakery/.claude-plugin/plugin.json"
MARKETPLACE = "bakery/.claude-plugin/marketplace.json"


class Baker(Plain):
    plugin_roots = ("bakery",)


def prompts(*paths):
    """Files that are each fit to be a skill, a command or a subagent, named after their place."""
    files = {}
    for path in paths:
        name = path.removesuffix("/SKILL.md").removesuffix(".md").rpartition("/")[2]
        files[f"bakery/{path}"] = f"---\nname: {name}\ndescription: About {name}.\n---\nDo {name}."
    return files


def load(project, files, **manifest):
    write_files(project, files)
    if manifest:
        write_files(project, {MANIFEST: json.dumps({"name": "bakery", **manifest})})
    return setup_of(Baker, project)


def full_names(setup):
    return sorted(name for name in setup.commands if name.startswith("bakery:"))


def subagents(setup):
    return sorted(subagent.name for subagent in setup.subagents)


def findings(setup, level):
    found = setup.extensions.on["skills"].check()
    return [finding.message for finding in found if finding.level == level]


def test_the_usual_layout_loads_at_any_depth(project):
    files = prompts(
        "skills/knead/SKILL.md",
        "skills/knead/examples/inner/SKILL.md",
        "skills/sweet/glaze/SKILL.md",
        "commands/order.md",
        "commands/oven/heat.md",
        "commands/cool/SKILL.md",
        "agents/taster.md",
        "agents/day/baker.md",
        "agents/night/baker.md",
    )
    files["bakery/agents/README.md"] = "These are our subagents."
    files["bakery/agents/._taster.md"] = b"\0\5\x16\7\xff"
    setup = load(project, files)
    names = ["cool", "glaze", "knead", "order", "oven:heat"]
    assert full_names(setup) == [f"bakery:{name}" for name in names]
    assert "oven:heat" in setup.commands
    assert subagents(setup) == ["bakery:day:baker", "bakery:night:baker", "taster"]
    assert setup.warnings == []
    assert findings(setup, "ok") == [
        "Skills of bakery (bakery), 2 loaded: knead, glaze.",
        "Commands of bakery (bakery), 3 loaded: order, cool, oven:heat.",
        "Subagents of bakery (bakery), 3 loaded: taster, day:baker, night:baker.",
        "Passed over: bakery/agents/README.md (a README).",
    ]


@pytest.mark.parametrize("declared", [["./baker.md"], "./baker.md", "baker.md", "./"])
def test_a_manifest_names_its_subagents(project, declared):
    setup = load(project, prompts("baker.md"), agents=declared)
    assert (subagents(setup), setup.warnings) == (["baker"], [])


def test_a_manifest_adds_to_the_skills_and_replaces_the_other_folders(project):
    files = prompts("skills/a/SKILL.md", "more/b/SKILL.md", "one/c/SKILL.md", "x/d.md", "e.md")
    files |= prompts("commands/old.md", "agents/kept.md", "agents/spare.md")
    declared = {"skills": ["./more", "./one/c/", "./skills"], "commands": ["./x/", "./e.md"]}
    setup = load(project, files, agents=["./agents/kept.md"], **declared)
    assert full_names(setup) == [f"bakery:{name}" for name in "abcde"]
    assert subagents(setup) == ["kept"]
    assert setup.warnings == [
        "The manifest lists its commands, and not these (bakery/commands/old.md).",
        "The manifest lists its agents, and not these (bakery/agents/spare.md).",
    ]


def test_a_manifest_may_hold_a_table_of_commands(project):
    table = {
        "about": {"source": "./notes.md", "description": "Our story.", "argumentHint": "[year]"},
        "hours": {"content": "Say when we open."},
        "broken": {"description": "Neither."},
    }
    setup = load(project, prompts("notes.md"), commands=table)
    assert setup.commands["about"].help == "[year]  Our story."
    assert setup.commands["hours"].help == "Say when we open."
    assert setup.warnings == ["The plugin 'bakery': /broken needs a source or a content."]


@pytest.mark.parametrize("manifest", [{}, {"skills": "."}, {"skills": ["./"]}])
def test_a_plugin_may_be_one_skill(project, manifest):
    files = {"bakery/SKILL.md": "---\nname: proof\ndescription: Proofs dough.\n---\nWait."}
    setup = load(project, files, **manifest)
    assert (list(setup.commands), setup.warnings) == (["proof", "bakery:proof"], [])


def test_a_skill_answers_to_its_folders_name_and_to_its_own(project):
    setup = load(project, {"bakery/skills/a/skill.md": "---\nname: bakery:fancy\n---\nGo."})
    assert list(setup.commands) == ["a", "bakery:a", "fancy", "bakery:fancy"]
    assert setup.warnings == []
    assert len(findings(setup, "warning")) == 2


@pytest.mark.parametrize("key", ["skills", "commands", "agents"])
@pytest.mark.parametrize("path", ["../beside", "./link", "PROJECT/beside", "./gone", 7, "a\0"])
def test_a_path_that_leaves_the_plugin_is_refused_and_costs_only_itself(project, key, path):
    write_files(project, prompts("../beside/far/SKILL.md", "good/near/SKILL.md"))
    (project / "bakery/link").symlink_to("../beside")
    if isinstance(path, str):
        path = path.replace("PROJECT", str(project))
    setup = load(project, {}, **{key: [path, "./good"]})
    assert [*subagents(setup), *setup.commands][0] == "near"
    assert not any("far" in name for name in [*subagents(setup), *setup.commands])
    [warning] = setup.warnings
    assert warning.startswith(f"The plugin 'bakery', {key}: ")


def test_a_marketplace_loads_its_local_plugins_and_names_the_others(project):
    plugins = [
        {"name": "bread", "source": "./plugins/bread", "agents": ["./extra/slicer.md"]},
        {"name": "cake", "source": "cake"},
        {"name": "left", "source": "./", "strict": False, "skills": ["./skills/a"]},
        {"name": "right", "source": "./", "strict": False, "skills": ["./skills/b"]},
        {"name": "far", "source": {"source": "github", "repo": "example/far"}},
        {"name": "out", "source": "../beside"},
        {"name": "off", "source": "./plugins/off", "defaultEnabled": False},
    ]
    files = prompts("plugins/bread/agents/baker.md", "plugins/bread/extra/slicer.md")
    files |= prompts("plugins/cake/commands/ice.md", "plugins/off/commands/no.md")
    files |= prompts("skills/a/SKILL.md", "skills/b/SKILL.md", "skills/c/SKILL.md")
    files["bakery/plugins/bread/.claude-plugin/plugin.json"] = '{"name": "bread"}'
    files[MARKETPLACE] = json.dumps({"metadata": {"pluginRoot": "./plugins"}, "plugins": plugins})
    setup = load(project, files)
    assert [name for name in setup.commands if ":" in name] == ["cake:ice", "left:a", "right:b"]
    assert subagents(setup) == ["baker", "slicer"]
    told = "\n".join(setup.warnings + findings(setup, "warning"))
    for words in ("'far' is not loaded", "leads out of", "off by default", "skills/c/SKILL.md"):
        assert words in told


@pytest.mark.parametrize("manifest", ["{", "[]", "[" * 100_000, b"\xff"], ids=range(4))
def test_a_broken_manifest_is_named_and_the_usual_folders_still_load(project, manifest):
    setup = load(project, prompts("commands/order.md") | {MANIFEST: manifest})
    [warning] = setup.warnings
    assert ("order" in setup.commands, "plugin.json" in warning) == (True, True)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"hooks/hooks.json": "{}"}, "hooks are never run (bakery)"),
        ({".claude-plugin/plugin.json": '{"lspServers": {"go": {}}}'}, "language servers"),
        ({"output-styles/terse.md": "Be terse."}, "output styles"),
        ({"commands/a.md": "---\nallowed-tools: Bash\n---\nGo."}, "approves nothing"),
        ({"commands/a.md": "---\nmodel: opus\n---\nGo."}, "`model` is not honoured"),
        ({"commands/a.md": "Status: !`git status`"}, "without skill_shell"),
        ({"commands/a.md": "Use ${user_config.oven}."}, "left as written"),
        ({"agents/a.md": "---\npermissionMode: plan\n---\nGo."}, "`permissionMode` is not"),
        ({"agents/a.md": "---\nmaxTurns: many\n---\nGo."}, "`maxTurns` is not"),
        ({"agents/a.md": "---\nskills: [absent]\n---\nGo."}, "'absent' is not there"),
        ({"agents/a.md": "---\nname: a\n---\n"}, "needs a prompt"),
        ({"agents/a.md": "---\nname: b\n---\nGo.", "agents/b.md": "Go."}, "is also bakery:b"),
        ({"skills/a/SKILL.md": "Go.", "commands/a.md": "Go."}, "commands/a.md is not loaded"),
        ({"commands/a.md": ""}, "A file is empty"),
        ({"skills/loose.md": "Go."}, "needs a folder of its own"),
        ({"commands/" + "deep/" * 9 + "a.md": "Go."}, "searched 8 deep"),
        ({"knead/SKILL.md": "Go."}, "has no skills/"),
    ],
)
def test_what_is_left_out_is_named_once(project, files, words):
    setup = load(project, {f"bakery/{path}": text for path, text in files.items()})
    [warning] = setup.warnings
    assert words in warning
    assert warning not in findings(setup, "warning")


def test_links_are_followed_without_circling(project):
    write_files(project, prompts("commands/" + "deep/" * 8 + "a.md", "../shared/b.md"))
    (project / "bakery/commands/again").symlink_to(".")
    (project / "bakery/commands/shared").symlink_to("../../shared")
    setup = load(project, {})
    assert full_names(setup) == ["bakery:" + "deep:" * 8 + "a", "bakery:shared:b"]
    assert setup.warnings == []


def test_a_large_collection_warns_in_a_line_and_check_names_each_file(agentkit, model, project):
    names = [f"baker-{number}" for number in range(157)]
    for name in names:
        text = f"---\nname: {name}\ndescription: Bakes.\nmemory: user\ntools: Read, LS\n---\nBake."
        write_files(project, {f"bakery/staff/{name}.md": text})
    setup = load(project, {}, agents=[f"./staff/{name}.md" for name in names])
    assert len(setup.subagents) == 157
    [warning] = setup.warnings
    assert warning.startswith("157 parts of the skills and plugins are left out.")
    assert len(warning) < 400
    (project / "agentkit.toml").write_text("plugin_roots = ['bakery']")
    printed = agentkit("check", "assistant").stdout
    assert "Subagents of bakery (bakery), 157 loaded" in printed
    assert all(f"bakery:{name}" in printed for name in names)
    assert printed.count("'LS'") == 1
