"""The engine's environment. Many of these variables are undocumented: tests pin each one."""

import os
from pathlib import Path

from agentkit.project.setup import Setup

_ENGINE_PREFIXES = ("CLAUDE", "ANTHROPIC_", "MCP_", "MAX_", "DISABLE_", "ENABLE_", "OTEL_", "BUN_")
_RIPGREP = ("RIPGREP_CONFIG_PATH", "USE_BUILTIN_RIPGREP")

_FIXED = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Or a file that changes on disk is sent to the model outside any tool result, unscrubbed.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # Subagents: the declared ones only, in the foreground, one level deep.
    "CLAUDE_AGENT_SDK_DISABLE_BUILTIN_AGENTS": "1",
    "CLAUDE_CODE_FORK_SUBAGENT": "0",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH": "1",
    # The host names its tools in full, so that one can be `Bash` and others `mcp__server__tool`.
    "CLAUDE_AGENT_SDK_MCP_NO_PREFIX": "1",
    # TodoWrite keeps the task list in the conversation. The newer tools keep it in lost files.
    "CLAUDE_CODE_ENABLE_TASKS": "0",
    # The host caps results itself, and saves the rest where the model may read it.
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
}


def engine_env(setup: Setup, scratch: Path) -> dict[str, str]:
    """The workspace's variables, with those that configure the engine replaced by the host's."""
    given = setup.workspace.env
    # The SDK starts from this process's environment, so a variable can be blanked but not removed.
    env = dict.fromkeys(os.environ, "") | dict(given)
    for name in env:
        if name.startswith(_ENGINE_PREFIXES) or name.startswith(_RIPGREP):
            env[name] = ""
    env.pop("CLAUDE_CODE_ENTRYPOINT", None)
    return {
        **env,
        **setup.credentials.env,
        **_FIXED,
        "CLAUDE_CODE_MAX_RETRIES": str(setup.settings.provider.max_retries),
        "CLAUDE_CONFIG_DIR": str(scratch / "config"),
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        # Moving the config folder would lose an existing login.
        "CLAUDE_SECURESTORAGE_CONFIG_DIR": given.get("CLAUDE_CONFIG_DIR", ""),
    }
