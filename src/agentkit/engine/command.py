"""A launch, as the command that starts the engine.

The SDK could write this, but only once it is imported, and the engine starts in far less time
than that takes. A test holds these flags and variables to the SDK's own.

The one difference is `--await-initialize`, which the SDK gives to every resume. Only a replay needs
it, and with it a spare could load nothing ahead.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from agentkit.engine.contract import TOOL_SERVER, Launch
from agentkit.engine.conversation import ConversationStore
from agentkit.engine.environment import CONVERSATIONS, engine_env
from agentkit.engine.names import Names
from agentkit.engine.rules import deny_rules
from agentkit.engine.schema import result_schema
from agentkit.errors import EngineError
from agentkit.gates.policy import RESULT_TOOL
from agentkit.project.secrets.provider import OwnServer

_FIXED_FLAGS = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--session-mirror",
    "--setting-sources=",
    "--strict-mcp-config",
    # Whatever the gate has not allowed is refused.
    "--permission-mode=dontAsk",
    # Or a resumed run would keep the prompt that it began with.
    "--system-prompt-snapshot=off",
)


@dataclass(frozen=True)
class Command:
    """All that an engine is given as it starts. Two that are equal start the same engine.

    Its hooks, the host's tools and its subagents are not here: it is told of those on connecting.
    """

    args: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(repr=False)
    files: Mapping[Path, str] = field(repr=False)
    """What to write first. Arguments would show in `ps`, and cannot pass 128 KB."""
    translated: OwnServer | None
    """The model's server, if the engine reaches it through a translator."""


def command_for(launch: Launch, scratch: Path) -> Command:
    """The command for a launch, with its files in `scratch`."""
    prompt_file = scratch / "prompt.md"
    settings_file = scratch / "settings.json"
    files = {prompt_file: launch.prompt, settings_file: json.dumps(_engine_settings(launch))}
    env = engine_env(launch.setup, scratch)
    args = [_program(env["PATH"]), *_FIXED_FLAGS, *_flags(launch), f"--settings={settings_file}"]

    if launch.has_coding_preset:
        args.append(f"--append-system-prompt-file={prompt_file}")
    else:
        args.append(f"--system-prompt-file={prompt_file}")

    project = launch.setup.settings.project
    conversation = ConversationStore(launch.folder, launch.scrub).restored(project, launch.replay)
    if conversation:
        files[scratch / CONVERSATIONS / f"{launch.conversation}.jsonl"] = conversation
        args.append(f"--resume={launch.conversation}")
    else:
        args.append(f"--session-id={launch.conversation}")
    if launch.replay:  # Or it would take the parked call up before it has any hook.
        args.append("--await-initialize")
    return Command(args, project, env, files, launch.setup.credentials.translated)


def _program(search_path: str) -> str:
    """The engine that the SDK bundles, or on a platform that has none, the one installed."""
    bundled = str(distribution("claude-agent-sdk").locate_file("claude_agent_sdk/_bundled"))
    program = shutil.which("claude", path=bundled) or shutil.which("claude", path=search_path)
    if program is None:
        raise EngineError(f"There is no engine in {bundled}. Install claude-agent-sdk again.")
    return program


def _flags(launch: Launch) -> list[str]:
    """The flags for the model, its tools and its limits."""
    settings = launch.setup.settings
    values: dict[str, object] = {
        "tools": ",".join(launch.engine_tools),
        "model": settings.model,
        "effort": settings.effort,
        "max-turns": settings.max_turns,
        "max-budget-usd": launch.budget,
    }
    if settings.thinking_tokens == 0:
        values["thinking"] = "disabled"
    else:
        values["max-thinking-tokens"] = settings.thinking_tokens
    if launch.definitions:
        servers = {TOOL_SERVER: {"type": "sdk", "name": TOOL_SERVER}}
        values["mcp-config"] = json.dumps({"mcpServers": servers})
    if launch.schema is not None:
        schema = result_schema(launch.schema, Names(launch).aliases_of(RESULT_TOOL))
        values["json-schema"] = json.dumps(schema)
    return [f"--{flag}={value}" for flag, value in values.items() if value is not None]


def _engine_settings(launch: Launch) -> dict[str, Any]:
    # One value of the wrong type makes the engine discard all of this, silently.
    return {
        "permissions": {"deny": deny_rules(launch.setup.files, launch.id_pattern)},
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "includeGitInstructions": False,
        "attribution": {"commit": "", "pr": ""},
        # Or WebFetch would tell Anthropic each host, and fail where Anthropic cannot be reached.
        "skipWebFetchPreflight": launch.setup.credentials.service != "anthropic",
    }
