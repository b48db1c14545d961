"""A launch, as the SDK's options."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from claude_agent_sdk import (
    AgentDefinition,
    ClaudeAgentOptions,
    SessionStore,
    project_key_for_directory,
)
from claude_agent_sdk.types import ThinkingConfig

from agentkit.engine.contract import Host, Launch
from agentkit.engine.conversation import ConversationStore
from agentkit.engine.environment import engine_env
from agentkit.engine.hooks import Hooks
from agentkit.engine.names import Names
from agentkit.engine.rules import deny_rules
from agentkit.engine.schema import result_schema
from agentkit.engine.toolserver import SERVER_NAME, tool_server
from agentkit.gates.policy import RESULT_TOOL
from agentkit.project.setup import Setup

# The default of 1 MB ends a session on one large image.
_MAX_MESSAGE_BYTES = 256 * 2**20


def build_options(
    launch: Launch,
    names: Names,
    hooks: Hooks,
    host: Callable[[], Host],
    store: ConversationStore,
    scratch: Path,
) -> ClaudeAgentOptions:
    """The SDK's options for a launch. The files that they name are written to `scratch`."""
    settings = launch.setup.settings
    # Files, because arguments show in `ps` and cannot pass 128 KB.
    prompt_file = scratch / "prompt.md"
    settings_file = scratch / "settings.json"
    prompt_file.write_text(launch.prompt, encoding="utf-8")
    settings_file.write_text(json.dumps(_engine_settings(launch.setup)))
    options = ClaudeAgentOptions(
        cwd=settings.project,
        env=engine_env(launch.setup, scratch),
        settings=str(settings_file),
        setting_sources=[],
        strict_mcp_config=True,
        verbatim_prompts=not launch.obeys_commands,
        # Whatever the gate has not allowed is refused.
        permission_mode="dontAsk",
        hooks=hooks.matchers(),
        tools=list(launch.engine_tools),
        system_prompt={"type": "file", "path": str(prompt_file)},
        # Or a resumed run would keep the prompt that it began with.
        extra_args={"system-prompt-snapshot": "off"},
        agents=_subagent_definitions(launch) or None,
        model=settings.model,
        effort=settings.effort,
        thinking=_thinking(settings.thinking_tokens),
        max_turns=settings.max_turns,
        max_budget_usd=launch.budget,
        session_store=cast("SessionStore", _SaveOnly(store)),
        session_store_flush="eager",
        include_partial_messages=True,
        forward_subagent_text=True,
        max_buffer_size=_MAX_MESSAGE_BYTES,
    )
    if launch.has_coding_preset:
        options.system_prompt = {"type": "preset", "preset": "claude_code"}
        options.extra_args["append-system-prompt-file"] = str(prompt_file)
    if launch.definitions:
        server = tool_server(launch.definitions, names, host)
        options.mcp_servers = {
            SERVER_NAME: {"type": "sdk", "name": SERVER_NAME, "instance": server}
        }
    if launch.schema is not None:
        schema = result_schema(launch.schema, names.aliases_of(RESULT_TOOL))
        options.output_format = {"type": "json_schema", "schema": schema}
    if _restore_conversation(launch, store, scratch):
        options.resume = launch.conversation
    else:
        options.session_id = launch.conversation
    return options


def _restore_conversation(launch: Launch, store: ConversationStore, scratch: Path) -> bool:
    """Put the saved conversation where the engine looks for it. False if there is none."""
    project = launch.setup.settings.project
    folder = scratch / "config/projects" / project_key_for_directory(project)
    return store.restore(folder / f"{launch.conversation}.jsonl", project, launch.replay)


class _SaveOnly:
    """A session store that saves, and never loads.

    Given something to load, the SDK would resume in a folder that survives `kill -9`.
    """

    def __init__(self, store: ConversationStore) -> None:
        self._store = store

    async def append(self, key: Mapping[str, Any], entries: Sequence[Any]) -> None:
        await self._store.append(key, entries)

    async def load(self, key: Mapping[str, Any]) -> None:
        return None


def _engine_settings(setup: Setup) -> dict[str, Any]:
    # One value of the wrong type makes the engine discard all of this, silently.
    return {
        "permissions": {"deny": deny_rules(setup.files)},
        "disableAllHooks": True,
        "disableSkillShellExecution": True,
        "includeGitInstructions": False,
        "attribution": {"commit": "", "pr": ""},
        # Or WebFetch would tell Anthropic each host, and fail where Anthropic cannot be reached.
        "skipWebFetchPreflight": setup.credentials.service != "anthropic",
    }


def _subagent_definitions(launch: Launch) -> dict[str, AgentDefinition]:
    definitions = {}
    for subagent in launch.subagents:
        definitions[subagent.name] = AgentDefinition(
            description=subagent.description,
            prompt=str(subagent.prompt),
            tools=list(subagent.tools),
            model=subagent.model or "inherit",
            maxTurns=subagent.max_turns,
        )
    return definitions


def _thinking(tokens: int | None) -> ThinkingConfig | None:
    if tokens is None:
        return None
    if tokens == 0:
        return {"type": "disabled"}
    return {"type": "enabled", "budget_tokens": tokens}
