"""Credentials: how the engine reaches a model."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from agentkit.errors import ProviderError, UsageError
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import Provider, Settings

MODEL_ALIASES = ("haiku", "sonnet", "opus", "fable")

# Each cloud provider, with the variable that makes the engine use it.
_CLOUD_SWITCHES = {
    "bedrock": "CLAUDE_CODE_USE_BEDROCK",
    "vertex": "CLAUDE_CODE_USE_VERTEX",
    "foundry": "CLAUDE_CODE_USE_FOUNDRY",
    "bedrock_mantle": "CLAUDE_CODE_USE_MANTLE",
    "aws": "CLAUDE_CODE_USE_ANTHROPIC_AWS",
}
ANTHROPIC_VARIABLES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
ANTHROPIC_KEY_PREFIX = "sk-ant-"
_CLOUD_KEYS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_KEY_VARIABLES = {
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
    "bedrock_mantle": "AWS_BEARER_TOKEN_BEDROCK",
    "foundry": "ANTHROPIC_FOUNDRY_API_KEY",
    "aws": "ANTHROPIC_AWS_API_KEY",
}
_CREDENTIAL_SUFFIXES = ("_API_KEY", "_TOKEN", "_PASSPHRASE")
_OUTPUT_LIMIT = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
# Of the engine's own variables, only those about reaching a provider are inherited.
# Not CLAUDE_CODE_EXTRA_BODY, which could add tools that the service runs, and no gate sees.
_INHERITED_FOR_ANY_PROTOCOL = (
    _OUTPUT_LIMIT,
    "CLAUDE_CODE_MAX_CONTEXT_TOKENS",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK",
    "CLAUDE_STREAM_IDLE_TIMEOUT_MS",
    "CLAUDE_BYTE_STREAM_IDLE_TIMEOUT_MS",
)
_INHERITED_PREFIXES = (
    *ANTHROPIC_VARIABLES,
    *_CLOUD_SWITCHES.values(),
    *_INHERITED_FOR_ANY_PROTOCOL,
    # Addresses, models and headers.
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_",
    "ANTHROPIC_DEFAULT_",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "CLAUDE_CODE_ATTRIBUTION_HEADER",
    # Certificates and proxies.
    "CLAUDE_CODE_CERT_STORE",
    "CLAUDE_CODE_CLIENT_",
    "CLAUDE_CODE_PROXY_RESOLVES_HOSTS",
    # Clouds.
    "ANTHROPIC_AWS_",
    "ANTHROPIC_BEDROCK_",
    "ANTHROPIC_FOUNDRY_",
    "ANTHROPIC_VERTEX_",
    "CLAUDE_CODE_SKIP_ANTHROPIC_AWS_AUTH",
    "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
    "CLAUDE_CODE_SKIP_MANTLE_AUTH",
    "CLAUDE_CODE_SKIP_VERTEX_AUTH",
    # Features of the API that a gateway may lack.
    "ANTHROPIC_BETAS",
    "CLAUDE_CODE_DISABLE_1M_CONTEXT",
    "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_DISABLE_THINKING",
    "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING",
    "DISABLE_INTERLEAVED_THINKING",
    "DISABLE_PROMPT_CACHING",
    "ENABLE_PROMPT_CACHING_1H",
)


@dataclass(frozen=True)
class OwnServer:
    """A server that the engine reaches through the translator, and what that needs to know."""

    protocol: Literal["anthropic", "openai"]
    base_url: str
    api_key: str | None = field(default=None, repr=False)
    effort: str | None = None
    max_output_tokens: int | None = None


@dataclass(frozen=True)
class Credentials:
    """The environment variables with which the engine reaches a model."""

    description: str | None
    """Where they come from, for a person. None if there are none."""
    env: Mapping[str, str] = field(repr=False)
    service: Literal["anthropic", "cloud", "server"] = "anthropic"
    """Whose address it is: Anthropic's, a cloud's, or one that the user gave."""
    can_search: bool = True
    """Whether the service runs WebSearch, which the engine cannot do by itself."""
    translated: OwnServer | None = None

    def require(self) -> None:
        """Raise `ProviderError` if no credentials were found."""
        if self.description is None:
            raise ProviderError(
                _(
                    "No credentials for a model were found. Create a key at "
                    "https://platform.claude.com/settings/keys and set ANTHROPIC_API_KEY, or run "
                    "`agentkit wizard` for another provider or a local model. "
                    "`agentkit demo` needs no key."
                )
            )


def find_credentials(settings: Settings, vault: Vault) -> Credentials:
    """Combine `[provider]` with the user's environment. Each key is noted for scrubbing."""
    provider = settings.provider
    env = _inherited_variables(vault)
    switched_on = _pop_cloud_switches(env)
    kind = provider.kind or switched_on or "anthropic"
    if kind == "openai":
        return _for_openai(settings, env, vault)
    is_cloud = kind in _CLOUD_SWITCHES

    if provider.api_key:
        for name in ANTHROPIC_VARIABLES:
            env.pop(name, None)
        variable = _KEY_VARIABLES.get(kind, "ANTHROPIC_API_KEY")
        env[variable] = vault.read("provider.api_key", provider.api_key)
        vault.note_credential(variable, env[variable])
    if provider.base_url:
        variable = f"ANTHROPIC_{kind.upper()}_BASE_URL" if is_cloud else "ANTHROPIC_BASE_URL"
        env[variable] = provider.base_url

    if is_cloud:
        env[_CLOUD_SWITCHES[kind]] = "1"
        name = kind.replace("_", " ").title()
        return Credentials(name, env, "cloud", can_search=not kind.startswith("bedrock"))
    if base_url := env.get("ANTHROPIC_BASE_URL"):
        return _for_own_server(base_url, env, settings.model)
    if provider.api_key:
        return Credentials("provider.api_key", env)
    for name in ANTHROPIC_VARIABLES:
        if name in env:
            return Credentials(name, env)
    return Credentials(_login(vault.workspace), env)


def output_limit(provider: Provider, env: Mapping[str, str]) -> int | None:
    """The user's limit on one reply: the setting, or else the engine's own variable."""
    inherited = env.get(_OUTPUT_LIMIT, "")
    if provider.max_output_tokens is None and inherited.isdecimal():
        return int(inherited)
    return provider.max_output_tokens


def is_anthropic_model(model: str) -> bool:
    name = model.lower()
    return name.startswith((*MODEL_ALIASES, "default", "best")) or "claude" in name


def _inherited_variables(vault: Vault) -> dict[str, str]:
    """The user's variables about providers. The credentials in their environment are noted."""
    user_env = vault.workspace.env
    env = {}
    for name, value in user_env.items():
        if value and name.startswith(_INHERITED_PREFIXES):
            env[name] = value.strip()
    credentials = [name for name in env if name.endswith(_CREDENTIAL_SUFFIXES)]
    for name in (*ANTHROPIC_VARIABLES, *_CLOUD_KEYS, *credentials):
        vault.note_credential(name, user_env.get(name, ""))
    for header in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, _colon, value = header.partition(":")
        vault.note_credential(name, value)
    if key_file := env.get("CLAUDE_CODE_CLIENT_KEY"):
        vault.files.append(vault.workspace.named(key_file))
    return env


def _pop_cloud_switches(env: dict[str, str]) -> str | None:
    """Remove every cloud's switch, and return the first cloud that was switched on."""
    switched_on = []
    for cloud, variable in _CLOUD_SWITCHES.items():
        if env.pop(variable, "").lower() in ("1", "true", "yes", "on"):
            switched_on.append(cloud)
    return switched_on[0] if switched_on else None


def _for_own_server(base_url: str, env: dict[str, str], model: str) -> Credentials:
    """Add the defaults that the engine needs to use a local model or a proxy."""
    # That header holds a fingerprint of the prompt, and so defeats the server's cache.
    defaults = {"CLAUDE_CODE_ATTRIBUTION_HEADER": "0"}
    if env.keys().isdisjoint(ANTHROPIC_VARIABLES):
        # The engine insists on a key, and would otherwise send the user's login to this server.
        defaults["ANTHROPIC_API_KEY"] = "none"
    if is_anthropic_model(model):
        return Credentials(base_url, defaults | env, "server")
    env = defaults | _every_alias_as(model) | env
    # Over TLS the engine goes straight there, since it alone knows the user's certificates.
    relayed = None
    if base_url.startswith("http://"):
        relayed = OwnServer("anthropic", base_url)
    return Credentials(base_url, env, "server", can_search=False, translated=relayed)


def _for_openai(settings: Settings, inherited: dict[str, str], vault: Vault) -> Credentials:
    """The server gets `provider.api_key` or no key, and no header that was meant for Anthropic."""
    provider = settings.provider
    if provider.base_url is None:
        raise UsageError(
            'provider.kind = "openai" needs provider.base_url, as the server\'s docs give it. '
            "OpenAI's own is https://api.openai.com/v1."
        )
    key = None
    if provider.api_key:
        key = vault.read("provider.api_key", provider.api_key)
        vault.note_credential("provider.api_key", key)
        _check_openai_key(key)
    env = {"CLAUDE_CODE_ATTRIBUTION_HEADER": "0", **_every_alias_as(settings.model)}
    env["ANTHROPIC_API_KEY"] = "none"  # The engine insists on one. The translator drops it.
    for name in inherited.keys() & _INHERITED_FOR_ANY_PROTOCOL:
        env[name] = inherited[name]
    server = OwnServer(
        "openai", provider.base_url, key, settings.effort, output_limit(provider, env)
    )
    return Credentials(provider.base_url, env, "server", can_search=False, translated=server)


def _check_openai_key(key: str) -> None:
    if key.startswith(ANTHROPIC_KEY_PREFIX):
        raise UsageError(
            'provider.api_key is an Anthropic key, which is never sent to kind = "openai". '
            "Give that server's own key, or none."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError("provider.api_key has a character that no key has. Copy it again.")


def _every_alias_as(model: str) -> dict[str, str]:
    """The engine does small jobs on Haiku, and a subagent may name Opus. Neither is there."""
    return {f"ANTHROPIC_DEFAULT_{alias.upper()}_MODEL": model for alias in MODEL_ALIASES}


def _login(workspace: Workspace) -> str | None:
    """Describe the engine's own login, if it has one.

    Such a login is left working. agentkit never makes or stores one.
    """
    found = (workspace.engine_dir / ".credentials.json").is_file()
    if not found and sys.platform == "darwin":  # There it is in the keychain, and only noted here.
        state = workspace.home / ".claude.json"
        found = state.is_file() and b'"oauthAccount"' in state.read_bytes()
    return "the engine's own login" if found else None
