"""A launch, as the SDK's options: what a running engine is told on connecting."""

from collections.abc import Callable, Mapping
from typing import cast

from claude_agent_sdk import AgentDefinition, ClaudeAgentOptions, SessionStore

from agentkit.engine.contract import TOOL_SERVER, Host, Launch
from agentkit.engine.conversation import ConversationStore
from agentkit.engine.hooks import Hooks
from agentkit.engine.names import Names
from agentkit.engine.toolserver import tool_server


def build_options(
    launch: Launch,
    names: Names,
    hooks: Hooks,
    host: Callable[[], Host],
    store: ConversationStore,
    env: Mapping[str, str],
) -> ClaudeAgentOptions:
    """The SDK's options for a launch. From `env` it learns where the engine keeps its files."""
    options = ClaudeAgentOptions(
        env=dict(env),
        verbatim_prompts=not launch.obeys_commands,
        hooks=hooks.matchers(),
        agents=_subagent_definitions(launch) or None,
        session_store=cast("SessionStore", store),
        session_store_flush="eager",
        forward_subagent_text=True,
    )
    if launch.definitions:
        server = tool_server(launch.definitions, names, host)
        options.mcp_servers = {
            TOOL_SERVER: {"type": "sdk", "name": TOOL_SERVER, "instance": server}
        }
    return options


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
