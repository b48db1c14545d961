"""The engine's environment. Many of these variables are undocumented: tests pin each one."""

from importlib.metadata import version
from pathlib import Path

from agentkit.messages_api import KEY_HEADER
from agentkit.project.files.search_path import search_path_without
from agentkit.project.secrets.provider import output_limit
from agentkit.project.setup import Setup

CONVERSATIONS = Path("config/projects/run")
"""Where in its scratch folder the engine keeps conversations."""

_ENGINE_PREFIXES = ("CLAUDE", "ANTHROPIC_", "MCP_", "MAX_", "DISABLE_", "ENABLE_", "OTEL_", "BUN_")
_RIPGREP = ("RIPGREP_CONFIG_PATH", "USE_BUILTIN_RIPGREP")

# Left alone, the engine waits three minutes. A hosted model may think in silence for that long.
_STALL_SECONDS = 180
_OWN_SERVER_STALL_SECONDS = 60
_STALL_VARIABLE = "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS"
# Its other clocks, with their own seconds: between two events, and until a reply begins.
_OTHER_CLOCKS = {"CLAUDE_STREAM_IDLE_TIMEOUT_MS": 300, "API_TIMEOUT_MS": 600}
# The engine's fixed margins suit no window under this, so it is told of none that is smaller.
_SMALLEST_WINDOW = 100_000
_USUAL_OUTPUT_TOKENS = 32_000
_MAX_RESERVED_TOKENS = 20_000

_FIXED = {
    # What the SDK would set.
    "CLAUDE_CODE_ENTRYPOINT": "sdk-py",
    "CLAUDE_CODE_SDK_READS_SESSION_STATE": "1",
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
    # Or a tool's description is cut at 4,096 characters, and nobody is told.
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "1000000",
}


def engine_env(setup: Setup, scratch: Path) -> dict[str, str]:
    """The workspace's variables, with those that configure the engine replaced by the host's."""
    given = setup.workspace.env
    env = {}
    for name, value in given.items():
        if not name.startswith((*_ENGINE_PREFIXES, *_RIPGREP)):
            env[name] = value
    return {
        **env,
        **setup.credentials.env,
        **_limit_variables(setup),
        **_FIXED,
        "PATH": search_path_without(given, setup.files.writable),
        "PWD": str(setup.settings.project),
        "CLAUDE_AGENT_SDK_VERSION": version("claude-agent-sdk"),
        "CLAUDE_CODE_MAX_RETRIES": str(setup.settings.provider.max_retries),
        "CLAUDE_CONFIG_DIR": str(scratch / "config"),
        "CLAUDE_CODE_PROJECT_DIR_NAME": CONVERSATIONS.name,
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        # Moving the config folder would lose an existing login.
        "CLAUDE_SECURESTORAGE_CONFIG_DIR": given.get("CLAUDE_CONFIG_DIR", ""),
    }


def through_translator(env: dict[str, str], url: str, key: str) -> dict[str, str]:
    """The same variables, for an engine that sends its requests to the translator."""
    exempt = env.get("no_proxy") or env.get("NO_PROXY", "")
    no_proxy = exempt if exempt == "*" else f"{exempt},127.0.0.1".lstrip(",")
    headers = env.get("ANTHROPIC_CUSTOM_HEADERS", "")
    return env | {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_CUSTOM_HEADERS": f"{headers}\n{KEY_HEADER}: {key}".strip(),
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }


def stall_seconds(setup: Setup) -> float:
    """How long a reply that has begun may be silent, before the engine asks again."""
    inherited = setup.credentials.env.get(_STALL_VARIABLE, "")
    if setup.settings.provider.stall_timeout:
        return setup.settings.provider.stall_timeout
    if inherited.isdecimal() and int(inherited):
        return int(inherited) / 1000
    if setup.credentials.service == "server":
        return _OWN_SERVER_STALL_SECONDS
    return _STALL_SECONDS


def _limit_variables(setup: Setup) -> dict[str, str]:
    """The provider's limits, as the engine takes them."""
    provider = setup.settings.provider
    env: dict[str, str] = {}
    if provider.stall_timeout or setup.credentials.service == "server":
        env |= _stall_variables(setup)
    output = output_limit(provider, setup.credentials.env)
    if context := provider.context_tokens:
        output = output or min(context // 4, _USUAL_OUTPUT_TOKENS)
        env |= _context_variables(context, output)
    if output:
        env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(output)
    return env


def _stall_variables(setup: Setup) -> dict[str, str]:
    """Set the limit on silence, and put back each sooner clock that the user has not set."""
    seconds = stall_seconds(setup)
    names = [_STALL_VARIABLE]
    for name, limit in _OTHER_CLOCKS.items():
        if limit < seconds and not setup.workspace.env.get(name):
            names.append(name)
    return dict.fromkeys(names, str(round(seconds * 1000)))


def _context_variables(context: int, output: int) -> dict[str, str]:
    """Have the engine summarise the conversation while a reply still fits after it."""
    window = max(context, _SMALLEST_WINDOW)
    threshold = 0.9 * max(context - output, context / 2)
    # The engine's threshold is this percentage of the window, less what it reserves for a reply.
    percentage = 100 * threshold / (window - min(output, _MAX_RESERVED_TOKENS))
    return {
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(window),
        "CLAUDE_CODE_AUTO_COMPACT_WINDOW": str(window),
        "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": f"{percentage:.2f}",
    }
