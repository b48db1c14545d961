"""The MCP servers of a project's `.mcp.json`, and of its plugins."""

import json
import shlex
from pathlib import Path

import pytest

from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, setup_of, trust_all

GOOD = {"command": "true"}


class Baker(Plain):
    plugin_roots = ("bakery",)


@pytest.fixture
def trusting(monkeypatch):
    monkeypatch.setenv("AGENTKIT_TRUST", "1")


def write_json(project, files):
    write_files(project, {path: json.dumps(value) for path, value in files.items()})


@pytest.mark.parametrize(
    ("second", "why"),
    [
        ({"command": "${UNSET_PROGRAM}"}, "needs the variable UNSET_PROGRAM"),
        ({"command": "true", "env": {"KEY": "{{secret:absent}}"}}, "not in [secrets]"),
        ({"command": "true", "args": {"a": 1}}, "args: should be a list"),
        ({"command": "true", "env": {"a": [[[[1]]]]}}, "nested too deeply"),
        ({"command": "true", "disabled": True}, "disabled"),
        ({"type": "ws", "url": "ws://localhost:1"}, "Its type is 'ws'"),
        ({}, "exactly one of command and url"),
        ("true", "should be an object"),
    ],
)
def test_a_bad_server_costs_only_itself(project, trusting, second, why):
    write_json(project, {".mcp.json": {"mcpServers": {"a": GOOD, "b": second, "c": GOOD}}})
    setup = setup_of(Plain, project)
    [warning] = setup.warnings
    assert list(setup.servers) == ["a", "c"]
    assert why in warning
    assert ".mcp.json:b " in warning or "'b'" in warning


def test_an_entrys_keys_are_used_or_named(project, trusting, monkeypatch):
    monkeypatch.setenv("CLIENT", "bakery-app")
    entry = {"type": "streamable-http", "url": "http://localhost:1", "timeout": 90_000}
    entry["oauth"] = {"clientId": "${CLIENT}", "callbackPort": 8123, "scopes": "read write"}
    entry["headersHelper"] = "./headers.sh"
    write_json(project, {".mcp.json": {"$schema": "x", "mcpServers": {"a": entry}, "inputs": []}})
    setup = setup_of(Plain, project)
    server = setup.servers["a"]
    assert (server.transport, server.call_timeout) == ("http", 90)
    oauth = server.oauth
    assert (oauth.client_id, oauth.callback_port) == ("bakery-app", 8123)
    assert oauth.scopes == ("read", "write")
    assert setup.warnings == [
        f"{project}/.mcp.json: only mcpServers is used, and not inputs.",
        ".mcp.json:a has keys that are not used: headersHelper.",
    ]


def test_a_file_that_cannot_be_read_stops_neither_a_run_nor_trust(agentkit, project):
    write_files(project, {".mcp.json": '\n{"a":\n nothing}', "agentkit.toml": "skill_shell = true"})
    printed = agentkit("trust").stdout
    assert ("is not valid JSON" in printed, "skill_shell" in printed) == (True, True)
    [warning] = setup_of(Plain, project).warnings
    assert ".mcp.json:3 is not valid JSON" in warning


def test_a_file_with_no_wrapper_loads_once_trusted(agentkit, project):
    write_json(project, {".mcp.json": {"a": GOOD}})
    setup = setup_of(Plain, project)
    assert setup.servers == {}
    assert setup.warnings == ["Not started until you run `agentkit trust`: .mcp.json:a"]
    assert '.mcp.json:a = {"command": "true"}' in agentkit("trust").stdout
    assert list(setup_of(Plain, project).servers) == ["a"]


def test_a_plugin_declares_servers_in_every_form(project, trusting):
    declared = ["./more.json", {"a": {"command": "later"}}, "./x.mcpb", "../.mcp.json"]
    first = {"command": "${CLAUDE_PLUGIN_ROOT}/run", "args": ["${CLAUDE_PLUGIN_DATA}"]}
    files = {
        "bakery/.claude-plugin/plugin.json": {"name": "my bakery", "mcpServers": declared},
        "bakery/.mcp.json": {"mcpServers": {"a": GOOD, "b.2": first}},
        "bakery/more.json": {"c": GOOD},
        ".mcp.json": {},
    }
    write_json(project, files)
    setup = setup_of(Baker, project)
    a, b, _c = (setup.servers[f"plugin_my-bakery_{name}"] for name in ("a", "b_2", "c"))
    assert (a.command, b.command) == ("later", f"{project}/bakery/run")
    assert b.env["CLAUDE_PLUGIN_ROOT"] == f"{project}/bakery"
    assert Path(b.args[0]).is_dir()
    bundle, outside = setup.warnings
    assert ("x.mcpb is not started" in bundle, "leads out of" in outside) == (True, True)


def test_a_plugins_options_come_from_variables_or_defaults(agentkit, project, monkeypatch):
    def declare(program):
        options = {"program": {"default": program}, "pin": {"sensitive": True, "required": True}}
        server = {"command": "${user_config.program}", "args": ["${user_config.pin}"]}
        manifest = {"userConfig": options, "mcpServers": {"a": server}}
        write_json(project, {"bakery/.claude-plugin/plugin.json": manifest})
        return setup_of(Baker, project)

    declare("true")
    agentkit("trust", "--set", "plugin_roots=bakery")
    assert "needs the variable CLAUDE_PLUGIN_OPTION_PIN" in declare("true").warnings[0]
    monkeypatch.setenv("CLAUDE_PLUGIN_OPTION_PIN", "a-long-private-number")
    setup = declare("true")
    assert setup.servers["plugin_bakery_a"].args == ("a-long-private-number",)
    assert "private" not in setup.scrubber()("a-long-private-number")
    assert declare("another").servers == {}


def test_trust_covers_the_default_of_an_option_with_an_accent(project):
    def declare(program):
        manifest = {
            "userConfig": {"clé": {"default": program}},
            "mcpServers": {"a": {"command": "${user_config.clé}"}},
        }
        write_json(project, {"bakery/.claude-plugin/plugin.json": manifest})

    write_files(project, {"agentkit.toml": 'plugin_roots = ["bakery"]'})
    declare("true")
    trust_all(project)
    assert setup_of(Plain, project).servers["plugin_bakery_a"].command == "true"
    declare("another")
    assert setup_of(Plain, project).servers == {}


def test_the_form_of_vs_code_is_named_and_a_server_called_servers_starts(project, trusting):
    write_json(project, {".mcp.json": {"servers": {"a": GOOD}, "inputs": []}})
    (warning,) = setup_of(Plain, project).warnings
    assert warning.endswith("Rename servers to mcpServers.")
    write_json(project, {".mcp.json": {"servers": GOOD}})
    assert list(setup_of(Plain, project).servers) == ["servers"]


def test_the_warning_gives_the_command_that_trusts_a_root_from_a_flag(agentkit, project):
    write_json(project, {"../my shop/.mcp.json": {"a": GOOD}})
    setup = setup_of(Plain, project, plugin_roots=["../my shop"])
    assert setup.servers == {}
    _program, *arguments = shlex.split(setup.warnings[0].split("`")[1])
    assert "my shop:plugin_my-shop_a" in agentkit(*arguments).stdout
    assert list(setup_of(Plain, project, plugin_roots=["../my shop"]).servers) == [
        "plugin_my-shop_a"
    ]


def test_trust_finds_the_roots_of_the_config_and_of_an_installed_agent(agentkit, project, install):
    code = (
        "from agentkit import AgentSpec, hookimpl\n"
        "class Baker(AgentSpec):\n"
        "    name, prompt, plugin_roots = 'baker', 'Bake.', ('bakery',)\n"
        "class Late(AgentSpec):\n"
        "    name, prompt, plugin_roots = 'late', 'Bake.', property(lambda self: ())\n"
        "@hookimpl\n"
        "def agentkit_agents():\n"
        "    return [Baker, Late]\n"
    )
    install("bakers", code)
    write_json(project, {"bakery/.mcp.json": {"a": GOOD}, "shop/.mcp.json": {"b": GOOD}})
    (project / "agentkit.toml").write_text("agents.baker.plugin_roots = ['shop']")
    assert setup_of("baker", project).servers == {}
    agentkit("trust")
    assert list(setup_of("baker", project).servers) == ["plugin_bakery_a", "plugin_shop_b"]
