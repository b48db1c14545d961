"""AGENTKIT_CONFIG_FROM: a project that runs under another folder's config and instructions."""

import json

import pytest

from agentkit import AgentSpec, UsageError
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.project.setup import set_up
from agentkit.runs.folder import no_run
from agentkit.testing.rehearsal import write_files


class Follower(AgentSpec):
    name = "follower"
    prompt = "Follow."
    project_instructions = True
    extensions = ("skills",)


def config_files(word):
    return {
        "agentkit.toml": f'denied_paths = ["{word}-data/"]\nreadable_dirs = ["../other"]',
        "AGENTS.md": f"Say {word}.",
        ".mcp.json": json.dumps({"mcpServers": {word: {"command": "true"}}}),
        f".agents/skills/{word}/SKILL.md": f"---\nname: {word}\ndescription: A skill.\n---\nGo.",
    }


def setup_from(folder, project, home):
    env = {"HOME": str(home), "AGENTKIT_HOME": str(home / "agentkit"), "AGENTKIT_TRUST": "1"}
    workspace = Workspace.find(project, {**env, "AGENTKIT_CONFIG_FROM": str(folder)})
    return set_up(Project.load(workspace), Follower, no_run(workspace))


def test_the_other_folder_replaces_the_projects_files(project, home, tmp_path):
    write_files(project, config_files("near"))
    write_files(tmp_path / "other", config_files("far"))
    for folder, used, unused in [(tmp_path / "other", "far", "near"), ("", "near", "far")]:
        setup = setup_from(folder, project, home)
        assert f"Say {used}." in setup.prompt
        assert f"Say {unused}." not in setup.prompt
        assert list(setup.servers) == [used]
        assert used in setup.commands
        assert unused not in setup.commands
        assert not setup.files.can_read(f"{used}-data/file")
        assert setup.files.can_read(f"{unused}-data/file")


@pytest.mark.parametrize(
    ("target", "is_sent"),
    [("docs/rules.md", True), ("far/rules.md", False), (".env", False), ("../rules.md", False)],
)
def test_linked_instructions_obey_the_denials(project, home, tmp_path, target, is_sent):
    other = tmp_path / "other"
    write_files(other, {"agentkit.toml": 'denied_paths = ["far/"]', target: "Linked words."})
    (other / "AGENTS.md").symlink_to(target)
    assert ("Linked words." in setup_from(other, project, home).prompt) == is_sent


def test_a_missing_folder_is_not_taken_for_an_empty_config(project, home, tmp_path):
    with pytest.raises(UsageError, match=r"AGENTKIT_CONFIG_FROM names .*gone"):
        setup_from(tmp_path / "gone", project, home)
