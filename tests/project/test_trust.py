import json

import pytest

from agentkit.errors import UntrustedError
from agentkit.project.config import trust
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from tests.support.command import stored_text
from tests.support.sessions import Plain, setup_of
from tests.support.shop import Shop

RISKY = [
    "mode = 'autonomous'",
    "sandbox = false",
    "sandbox_domains = ['example.com']",
    "skill_shell = true",
    "private_domains = ['localhost']",
    "knowledge_dir = '../wiki'",
    "plugin_roots = ['link']",
    "rules.allow = ['order']",
    "provider.base_url = 'http://localhost:1'",
    "mcp_servers.a.command = 'true'",
    "secrets.a.env = 'HOME'",
    "readable_dirs = ['..']",
    "writable_dirs = ['~']",
    "extra_writable_dirs = ['link']",
    "agent_files = ['../*.md']",
    "agents.shop.mode = 'autonomous'",
    "agents.shop.config.token.env = 'HOME'",
]


def accept_all(project):
    workspace = Workspace.find(project)
    trust.accept(Project.load(workspace).risky_settings(), workspace)


@pytest.mark.parametrize("line", RISKY)
def test_a_risky_setting_waits_for_trust(project, line):
    (project / "link").symlink_to("..")
    (project / "agentkit.toml").write_text(line)
    with pytest.raises(UntrustedError, match="agentkit trust"):
        setup_of(Shop, project)
    accept_all(project)
    assert setup_of(Shop, project).agent.name == "shop"
    assert "trust" not in stored_text(project)


def test_a_change_voids_trust_but_a_harmless_one_does_not(project):
    file = project / "agentkit.toml"
    file.write_text("mcp_servers.a.command = 'true'")
    accept_all(project)
    file.write_text("mode = 'plan'\nwritable_dirs = ['drafts']\nmcp_servers.a.command = 'true'")
    assert setup_of(Shop, project).settings.mode == "plan"
    file.write_text("mcp_servers.a.command = 'rm'")
    with pytest.raises(UntrustedError, match=r"mcp_servers\.a"):
        setup_of(Shop, project)


def test_flags_the_users_own_file_and_ci_need_none(project, home, monkeypatch):
    (home / "agentkit").mkdir()
    (home / "agentkit/agentkit.toml").write_text("sandbox = false")
    assert not setup_of(Shop, project, mode="autonomous").settings.sandbox
    (project / "agentkit.toml").write_text("mode = 'autonomous'")
    monkeypatch.setenv("AGENTKIT_TRUST", "1")
    assert setup_of(Shop, project).settings.mode == "autonomous"


def test_a_link_cannot_turn_an_agents_default_folder_into_another(project, home):
    agent = type("Writer", (Plain,), {"writable_dirs": ("drafts",)})
    assert setup_of(agent, project).files.writable
    (project / "drafts").symlink_to(home)
    with pytest.raises(UntrustedError, match="writable_dirs"):
        setup_of(agent, project)


def test_mcp_json_is_used_only_once_trusted(project, monkeypatch):
    monkeypatch.setenv("DOCS_TOKEN", 'a "long" token')
    servers = {"docs": {"command": "${PROGRAM:-docs}", "env": {"T": "${DOCS_TOKEN}"}, "x": 1}}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    setup = setup_of(Plain, project)
    assert (setup.servers, "agentkit trust" in setup.warnings[0]) == ({}, True)
    accept_all(project)
    setup = setup_of(Plain, project)
    docs = setup.servers["docs"]
    assert (docs.command, docs.env["T"]) == ("docs", 'a "long" token')
    assert docs.env["CLAUDE_PROJECT_DIR"] == str(project)
    assert setup.vault.values == {"DOCS_TOKEN": 'a "long" token'}


def test_a_project_cannot_steer_a_secret_of_the_users_own(project, install, monkeypatch):
    install("shop", "from tests.support.shop import agentkit_agents")
    (project / "agentkit.toml").write_text("agents.shop.config.store = 'Elsewhere'")
    assert setup_of("shop", project).agent.config.store == "Elsewhere"
    monkeypatch.setenv("AGENTKIT_CONFIG__TOKEN", "the-users-own")
    with pytest.raises(UntrustedError, match=r"config\.store"):
        setup_of("shop", project)
    accept_all(project)
    assert setup_of("shop", project).agent.config.store == "Elsewhere"
