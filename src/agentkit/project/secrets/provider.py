"""Credentials: how the engine reaches a model."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentkit.errors import ProviderError
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import Settings

# Each cloud provider, with the variable that makes the engine use it.
_CLOUD_SWITCHES = {
    "bedrock": "CLAUDE_CODE_USE_BEDROCK",
    "vertex": "CLAUDE_CODE_USE_VERTEX",
    "foundry": "CLAUDE_CODE_USE_FOUNDRY",
}
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_CLOUD_KEYS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_KEY_VARIABLES = {"bedrock": "AWS_BEARER_TOKEN_BEDROCK", "foundry": "ANTHROPIC_FOUNDRY_API_KEY"}
_MODEL_ALIASES = ("haiku", "sonnet", "opus")
# Of the engine's own variables, only those about reaching a provider are inherited.
_INHERITED_PREFIXES = (
    *_KEYS,
    *_CLOUD_SWITCHES.values(),
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_DEFAULT_",
    "CLAUDE_CODE_CLIENT_",
    "ANTHROPIC_BEDROCK_",
    "ANTHROPIC_VERTEX_",
    "ANTHROPIC_FOUNDRY_",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
)


@dataclass(frozen=True)
class Credentials:
    """The environment variables with which the engine reaches a model."""

    description: str | None
    """Where they come from, for a person. None if there are none."""
    env: Mapping[str, str] = field(repr=False)

    def require(self) -> None:
        """Raise `ProviderError` if no credentials were found."""
        if self.description is None:
            raise ProviderError(
                _(
                    "No credentials for a model were found. Create a key at "
                    "https://platform.claude.com/settings/keys and set ANTHROPIC_API_KEY, or run "
                    "`agentkit wizard` for Bedrock, Vertex, Foundry or a local model. "
                    "`agentkit demo` needs no key."
                )
            )


def find_credentials(settings: Settings, vault: Vault) -> Credentials:
    """Combine `[provider]` with the user's environment. Each key is noted for scrubbing."""
    provider = settings.provider
    env = _inherited_variables(vault)
    switched_on = _pop_cloud_switches(env)
    kind = provider.kind or switched_on or "anthropic"
    is_cloud = kind in _CLOUD_SWITCHES

    if provider.api_key:
        for name in _KEYS:
            env.pop(name, None)
        variable = _KEY_VARIABLES.get(kind, "ANTHROPIC_API_KEY")
        env[variable] = vault.read("provider.api_key", provider.api_key)
        vault.note_credential(variable, env[variable])
    if provider.base_url:
        variable = f"ANTHROPIC_{kind.upper()}_BASE_URL" if is_cloud else "ANTHROPIC_BASE_URL"
        env[variable] = provider.base_url

    if is_cloud:
        env[_CLOUD_SWITCHES[kind]] = "1"
        return Credentials(kind.title(), env)
    if base_url := env.get("ANTHROPIC_BASE_URL"):
        return Credentials(base_url, _for_own_server(env, settings.model))
    if provider.api_key:
        return Credentials("provider.api_key", env)
    for name in _KEYS:
        if name in env:
            return Credentials(name, env)
    return Credentials(_login(vault.workspace), env)


def _inherited_variables(vault: Vault) -> dict[str, str]:
    """The user's variables about providers. The credentials in their environment are noted."""
    user_env = vault.workspace.env
    env = {}
    for name, value in user_env.items():
        if value and name.startswith(_INHERITED_PREFIXES):
            env[name] = value.strip()
    for name in (*_KEYS, *_CLOUD_KEYS, *_KEY_VARIABLES.values()):
        vault.note_credential(name, user_env.get(name, ""))
    for header in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, _colon, value = header.partition(":")
        vault.note_credential(name, value)
    return env


def _pop_cloud_switches(env: dict[str, str]) -> str | None:
    """Remove every cloud's switch, and return the first cloud that was switched on."""
    switched_on = []
    for cloud, variable in _CLOUD_SWITCHES.items():
        if env.pop(variable, "0") not in ("0", "false"):
            switched_on.append(cloud)
    return switched_on[0] if switched_on else None


def _for_own_server(env: dict[str, str], model: str) -> dict[str, str]:
    """Add the defaults that the engine needs to use a local model or a proxy."""
    defaults = {}
    if env.keys().isdisjoint(_KEYS):
        # The engine insists on a key, and would otherwise send the user's login to this server.
        defaults["ANTHROPIC_API_KEY"] = "none"
    if not model.startswith((*_MODEL_ALIASES, "claude")):
        # The engine does small jobs on Haiku, which a server with one model does not have.
        for alias in _MODEL_ALIASES:
            defaults[f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL"] = model
    return defaults | env


def _login(workspace: Workspace) -> str | None:
    """Describe the engine's own login, if it has one.

    Such a login is left working. agentkit never makes or stores one.
    """
    found = (workspace.engine_dir / ".credentials.json").is_file()
    if not found and sys.platform == "darwin":  # There it is in the keychain, and only noted here.
        state = workspace.home / ".claude.json"
        found = state.is_file() and b'"oauthAccount"' in state.read_bytes()
    return "the engine's own login" if found else None
