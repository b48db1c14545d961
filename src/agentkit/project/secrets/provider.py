"""Credentials: how the engine reaches a model."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from agentkit.errors import ProviderError
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import Settings

_CLOUDS = ("bedrock", "vertex", "foundry")
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_CLOUD_KEYS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_KEY_OF = {"bedrock": "AWS_BEARER_TOKEN_BEDROCK", "foundry": "ANTHROPIC_FOUNDRY_API_KEY"}
_ALIASES = ("haiku", "sonnet", "opus")
# Of the engine's own variables, only those about reaching a provider are inherited.
_INHERITED = (
    *_KEYS,
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_DEFAULT_",
    "CLAUDE_CODE_CLIENT_",
    *(f"ANTHROPIC_{cloud.upper()}_" for cloud in _CLOUDS),
    *(f"CLAUDE_CODE_USE_{cloud.upper()}" for cloud in _CLOUDS),
    *(f"CLAUDE_CODE_SKIP_{cloud.upper()}_AUTH" for cloud in _CLOUDS),
)


@dataclass(frozen=True)
class Credentials:
    description: str | None
    """Where they come from, for a person. None if there are none."""
    env: Mapping[str, str] = field(repr=False)

    def require(self) -> None:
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
    given, provider = vault.workspace.env, settings.provider
    env = {name: v.strip() for name, v in given.items() if v and name.startswith(_INHERITED)}
    for name in (*_KEYS, *_CLOUD_KEYS, *_KEY_OF.values()):
        vault.note_credential(name, given.get(name, ""))
    for header in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        vault.note_credential(*header.partition(":")[::2])

    switches = {cloud: f"CLAUDE_CODE_USE_{cloud.upper()}" for cloud in _CLOUDS}
    switched_on = [c for c, name in switches.items() if env.pop(name, "0") not in ("0", "false")]
    kind = provider.kind or (switched_on[0] if switched_on else "anthropic")
    if provider.api_key:
        variable = _KEY_OF.get(kind, "ANTHROPIC_API_KEY")
        env = {name: value for name, value in env.items() if name not in _KEYS}
        env[variable] = vault.read("provider.api_key", provider.api_key)
        vault.note_credential(variable, env[variable])
    if provider.base_url:
        infix = f"{kind.upper()}_" if kind in _CLOUDS else ""
        env[f"ANTHROPIC_{infix}BASE_URL"] = provider.base_url
    if kind in _CLOUDS:
        return Credentials(kind.title(), env | {switches[kind]: "1"})
    if base_url := env.get("ANTHROPIC_BASE_URL"):
        return Credentials(base_url, _for_own_server(env, settings.model))
    key = "provider.api_key" if provider.api_key else next((k for k in _KEYS if k in env), None)
    return Credentials(key or _login(vault.workspace), env)


def _for_own_server(env: dict[str, str], model: str) -> dict[str, str]:
    extra = {}
    if not env.keys() & set(_KEYS):
        # The engine insists on a key, and would otherwise send the user's login to this server.
        extra["ANTHROPIC_API_KEY"] = "none"
    if not model.startswith((*_ALIASES, "claude")):
        # The engine does small jobs on Haiku, which a server with one model does not have.
        extra |= {f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL": model for alias in _ALIASES}
    return extra | env


def _login(workspace: Workspace) -> str | None:
    """A login that the engine already has is left working. agentkit never makes or stores one."""
    found = (workspace.engine_dir / ".credentials.json").is_file()
    if not found and sys.platform == "darwin":  # There it is in the keychain, and only noted here.
        state = workspace.home / ".claude.json"
        found = state.is_file() and b'"oauthAccount"' in state.read_bytes()
    return "the engine's own login" if found else None
