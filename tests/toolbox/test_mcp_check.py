"""`check` accounts for each server, and all that it offers."""

import tomli_w

from tests.support.mcp_servers import ATLAS, bare, listed


def test_check_accounts_for_every_server_tool_prompt_and_template(agentkit, model, home, tmp_path):
    tools = [
        listed("files.read"),
        listed("barred"),
        listed("peaks"),
        {"name": "wordy", "inputSchema": "text"},
    ]
    odd = bare(tmp_path, tools=tools, prompts=[{"name": "ok"}, {"name": "bad", "arguments": 1}])
    servers = {
        "atlas": ATLAS,
        "odd": {**odd, "effects": {"files.*": "write", "fils.read": "read"}},
        "gone": {"command": "absent-program", "optional": True},
    }
    config = {"mcp_servers": servers, "disallowed_tools": ["barred"]}
    (home / "agentkit").mkdir(exist_ok=True)
    (home / "agentkit/agentkit.toml").write_text(tomli_w.dumps(config))

    (report,) = agentkit.json("check", "shop")["agents"]
    found = "\n".join(f"{one['level']}: {one['message']}" for one in report["findings"])
    for words in (
        "Tools: peaks, rivers, variable, open_sea_charts\n",
        "Prompts: /atlas:route, /atlas:read_map\n",
        "Its instructions go to the model.\nResources: 2\n",
        "Resource templates: atlas://towns/{name}\n",
        "Tools: files.read (as files_read), barred, peaks\nPrompts: /odd:ok\n",
        "warning: The MCP server 'odd': 'wordy' is left out",
        "warning: The MCP server 'odd': 'bad' is left out",
        "warning: mcp_servers.odd.effects: 'fils.read' matches no tool. Did you mean 'files.read'?",
        "warning: The MCP server 'gone' did not start: there is no program absent-program.",
        "ok: These MCP servers run as you, outside the sandbox: atlas, odd, gone.",
        "disallowed_tools names them: barred.",
    ):
        assert words in found
    assert found.count("matches no tool") == found.count("absent-program") == 1
    assert "mcp__atlas__peaks" in agentkit("check", "shop").stdout
    assert {tool["name"]: tool["effect"] for tool in report["tools"]}["files_read"] == "write"

    everything = " ".join(agentkit("check").stdout.split())
    assert "were not started: atlas, odd, gone. `agentkit check shop` starts them." in everything
    assert "'gone' needs absent-program, not on PATH" in everything
