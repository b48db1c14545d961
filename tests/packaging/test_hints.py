"""The command that is named for installations which test_routes.py does not make."""

import json
import shlex
import subprocess
import sys

import pytest

from agentkit.errors import UsageError
from agentkit.extending import prepare
from agentkit.installation import hints
from agentkit.installation.installers import find_installer
from agentkit.installation.origin import git_url
from agentkit.installation.requirements import HOST, Requirement
from agentkit.project.plugins.installed import Plugins
from agentkit.spec.agent import AgentSpec
from agentkit.spec.hooks import Command
from agentkit.testing.rehearsal import write_files
from tests.support.command import REPO
from tests.support.repository import git


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Makes this process seem to run in an environment with these records."""

    def installed(direct_url, files=None):
        info = "site/agentkit_host-1.dist-info"
        write_files(tmp_path / "env", {f"{info}/direct_url.json": json.dumps(direct_url)})
        write_files(tmp_path / "env", files or {})
        monkeypatch.syspath_prepend(tmp_path / "env/site")
        monkeypatch.setattr(sys, "prefix", str(tmp_path / "env"))

    return installed


def test_the_table_lists_what_the_plugins_offer():
    plugins = Plugins()
    offered = {"agent": {}, "command": {}, "extension": {}}
    for package, agent in plugins.collect("agentkit_agents", AgentSpec):
        offered["agent"][agent.name] = package
    for package, command in plugins.collect("agentkit_commands", Command):
        offered["command"][command.name] = package
    for name, [(package, _target)] in plugins.extensions().items():
        offered["extension"][name] = package

    ours = {folder.name for folder in REPO.glob("plugins/*")}
    for kind, packages in offered.items():
        assert hints.PLUGINS[kind] == {name: by for name, by in packages.items() if by in ours}


def test_only_a_plugin_that_is_absent_is_suggested(monkeypatch):
    monkeypatch.setitem(hints.PLUGINS["command"], "brew", "agentkit-tea")
    assert "plugins/agentkit-tea" in hints.missing_plugin("command", "brew")
    assert hints.missing_plugin("command", "jobs") is None
    assert hints.missing_plugin("command", "nonsense") is None


def test_a_missing_extension_names_its_plugin(monkeypatch, project):
    monkeypatch.setitem(hints.PLUGINS["extension"], "kettle", "agentkit-tea")
    with pytest.raises(UsageError, match=r"run:\n  .*plugins/agentkit-tea"):
        prepare("assistant", project=project, extensions=["kettle"])


def test_uvs_command_repeats_all_that_it_was_given(installed):
    receipt = """
        [tool]
        python = "3.12"
        requirements = [
            { name = "agentkit-host", extras = ["otel"], git = "ssh://git@h/a?tag=v1" },
            { name = "agentkit-code", git = "https://me:pw@h/a?subdirectory=p%2Fcode&rev=v1" },
            { name = "mine", editable = "/my work" },
            { name = "wheel", path = "/w.whl" },
            { name = "six", specifier = ">=1", marker = "os_name == 'posix'" },
        ]
    """
    installed({}, {"uv-receipt.toml": receipt})
    assert shlex.split(hints.how_to_add_extra("documents").splitlines()[1]) == [
        *("uv", "tool", "install", "agentkit-host[documents,otel] @ git+ssh://git@h/a@v1"),
        *("--with", "agentkit-code @ git+https://h/a@v1#subdirectory=p/code"),
        *("--with-editable", "/my work"),
        *("--with", "/w.whl"),
        *("--with", "six>=1 ; os_name == 'posix'"),
        *("--python", "3.12"),
    ]


def test_pipxs_command_keeps_extras_a_suffix_and_editability(installed, tmp_path):
    main = {"package_or_url": f"{tmp_path}[otel]", "suffix": "-2"}
    installed(
        {"url": tmp_path.as_uri(), "dir_info": {"editable": True}},
        {"pipx_metadata.json": json.dumps({"main_package": main})},
    )
    assert hints.how_to_add_extra("documents").endswith(
        f"pipx install --force --editable '{tmp_path}[documents,otel]' --suffix=-2"
    )


def test_a_plugin_comes_from_the_hosts_revision_and_folder_with_no_token(installed):
    revision = {"vcs": "git", "requested_revision": "v1", "commit_id": "abc"}
    installed({"url": "https://token@h/all", "subdirectory": "kit", "vcs_info": revision})
    assert str(find_installer().host.plugin("agentkit-code")) == (
        "agentkit-code @ git+https://h/all@v1#subdirectory=kit/plugins/agentkit-code"
    )


def test_a_clone_that_has_gone_is_asked_for(installed, tmp_path):
    clone = tmp_path / "a clone"
    installed({"url": clone.as_uri(), "dir_info": {}})
    assert f"put a clone of agentkit back at {clone}" in hints.how_to_add_extra("otel")
    clone.mkdir()
    assert hints.how_to_add_extra("otel").startswith("To add it, run:")


@pytest.mark.parametrize("text", ["", "{", "[]", "[tool]\nrequirements = []"])
@pytest.mark.parametrize("name", ["uv-receipt.toml", "pipx_metadata.json"])
def test_a_damaged_record_leads_to_the_manual(installed, name, text):
    installed({"url": "file:///clone", "dir_info": {}}, {name: text})
    assert "See docs/install.md" in hints.how_to_add_extra("otel")


@pytest.mark.parametrize(
    ("origin", "expected"),
    [("https://me:token@h/agentkit.git", "git+https://h/agentkit.git"), ("git@h:agentkit", None)],
)
def test_ci_is_given_a_clones_origin_if_it_can_fetch_that(tmp_path, origin, expected):
    host = Requirement(HOST, str(tmp_path))
    assert git_url(host) is None
    git(tmp_path, "init")
    git(tmp_path, "remote", "add", "origin", origin)
    assert git_url(host) == expected


def test_a_run_that_works_imports_none_of_this(project, model):
    def imports(agent):
        command = [sys.executable, "-X", "importtime", "-m", "agentkit", "run", agent, "Hello."]
        return subprocess.run(command, cwd=project, input="", capture_output=True, text=True)

    model.add("Hello.")
    worked = imports("assistant")
    assert worked.stdout == "Hello.\n"
    assert "agentkit.installation" not in worked.stderr
    assert "agentkit.installation" in imports("nobody").stderr
