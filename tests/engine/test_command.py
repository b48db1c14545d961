"""The host starts the engine itself, as the SDK would, and before it imports the SDK."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient

import agentkit
from agentkit.engine.command import command_for
from agentkit.engine.contract import Launch, ToolDefinition
from agentkit.engine.conversation import ConversationStore
from agentkit.session import last_event
from tests.support.command import processes_in, wait_for
from tests.support.engines import is_alive
from tests.support.sessions import Plain, in_loop, setup_of

RECORDER = f"""#!{sys.executable}
import json, os, sys
with open(sys.argv[0] + ".json", "w") as file:
    json.dump([sys.argv[1:], list(os.environ)], file)
sys.exit(1)
"""


def flags_in(args):
    """`--flag value` and `--flag=value` alike."""
    flags = {}
    for arg in args:
        if arg.startswith("--"):
            flag, _, flags[flag] = arg.partition("=")
        else:
            flags[flag] = arg
    return flags


@pytest.mark.parametrize(
    ("tokens", "thinking"),
    [(None, None), (0, {"type": "disabled"}), (2000, {"type": "enabled", "budget_tokens": 2000})],
)
@in_loop
async def test_the_command_is_the_one_that_the_sdk_would_write(
    project, model, tmp_path, tokens, thinking
):
    limits = {"thinking_tokens": tokens} if tokens is not None else {}
    setup = setup_of(Plain, project, effort="low", max_turns=7, **limits)
    schema = {"type": "object", "properties": {}}
    launch = Launch(
        setup=setup,
        scrub=setup.scrubber(),
        folder=tmp_path,
        conversation="the-id",
        prompt="Be brief.",
        engine_tools=("Read", "Grep"),
        definitions=[ToolDefinition("count", "Count.", schema, read_only=True)],
        subagents=(),
        schema=schema,
        budget=1.5,
        replay=None,
    )
    ours = command_for(launch, tmp_path)

    recorder = tmp_path / "recorder"
    recorder.write_text(RECORDER)
    recorder.chmod(0o700)
    options = ClaudeAgentOptions(
        cli_path=recorder,
        cwd=project,
        settings=str(tmp_path / "settings.json"),
        setting_sources=[],
        strict_mcp_config=True,
        permission_mode="dontAsk",
        tools=["Read", "Grep"],
        system_prompt={"type": "file", "path": str(tmp_path / "prompt.md")},
        extra_args={"system-prompt-snapshot": "off"},
        model=setup.settings.model,
        effort="low",
        thinking=thinking,
        max_turns=7,
        max_budget_usd=1.5,
        session_id="the-id",
        session_store=ConversationStore(tmp_path, launch.scrub),
        include_partial_messages=True,
        mcp_servers={"agentkit": {"type": "sdk", "name": "agentkit", "instance": None}},
        output_format={"type": "json_schema", "schema": schema},
    )
    with suppress(Exception):  # The recorder is no engine.
        await ClaudeSDKClient(options).connect()
    args, variables = json.loads(recorder.with_suffix(".json").read_text())
    assert flags_in(ours.args[1:]) == flags_in(args)
    assert set(variables) - set(os.environ) - set(ours.env) == set()


WATCHING = """
import sys, agentkit

def watch(event, args):
    if event == "subprocess.Popen" and "--session-mirror" in args[1]:
        print("mcp" in sys.modules, "claude_agent_sdk" in sys.modules)

sys.addaudithook(watch)
print(agentkit.run("assistant", "Go.").text)
"""


def test_the_engine_starts_before_the_sdk_is_imported(project, model):
    model.add("Done.")
    printed = subprocess.check_output([sys.executable, "-c", WATCHING], cwd=project, text=True)
    assert printed == "False False\nDone.\n"


def test_an_engine_that_dies_as_it_starts_says_why(project, model, scratch, monkeypatch):
    def with_a_wrong_flag(launch, folder):
        command = command_for(launch, folder)
        return replace(command, args=[*command.args, "--no-such-flag"])

    monkeypatch.setattr("agentkit.engine.process.command_for", with_a_wrong_flag)
    result = agentkit.run(Plain, "Go.", project=project)
    assert result.status == "failed"
    assert "The engine could not start: its exit code was 1" in result.error
    assert "--no-such-flag" in result.error
    assert list(scratch.glob("agentkit-*")) == []


@in_loop
async def test_a_request_to_an_engine_that_died_idle_fails_with_the_cause(project, model):
    model.add("Done.")
    async with agentkit.Session.open(Plain, project=project) as session:
        await last_event(session.send("Go."))
        (engine,) = processes_in(project)
        os.kill(engine, signal.SIGKILL)
        await asyncio.to_thread(wait_for, lambda: not is_alive(engine))
        await asyncio.sleep(0.1)
        with pytest.raises(agentkit.AgentkitError, match="exit code was -9"):
            await session.set_model("haiku")
