"""The question of where a provider's API key comes from."""

from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from agentkit.errors import AgentkitError
from agentkit.i18n import _
from agentkit.onboarding.answers import check_secret, check_variable_name
from agentkit.onboarding.provider.endpoint import Endpoint
from agentkit.onboarding.provider.table import ProviderTable
from agentkit.project.secrets import keychain
from agentkit.project.secrets.provider import ANTHROPIC_KEY_PREFIX, ANTHROPIC_VARIABLES
from agentkit.project.secrets.vault import Vault
from agentkit.spec.tables import SecretSource
from agentkit.terminal.prompts import Prompts


@dataclass(frozen=True)
class ApiKey:
    """The key that the person chose for one endpoint."""

    way: Literal["keep", "keychain", "variable", "unset"]
    value: str | None = field(default=None, repr=False)
    """None if it cannot be had now."""
    variable: str | None = None

    def save(self, table: ProviderTable, endpoint: Endpoint) -> None:
        """Put the choice in the draft."""
        if self.way == "keychain" and self.value:
            table.draft.keep_secret(table.key("api_key"), self.value, endpoint.base_url)
        elif self.way == "variable":
            table.set("api_key", {"env": self.variable})
        elif self.way == "unset":
            table.set("api_key", None)


def ask_key(
    table: ProviderTable, endpoint: Endpoint, variable: str, prompts: Prompts, *, is_optional: bool
) -> ApiKey:
    """Ask where the endpoint's key comes from. `variable` is the usual one for it."""
    current = _current_source(table, endpoint)
    ways: dict[str, str] = {}
    if current:
        ways["keep"] = _("Keep what is set")
        variable = current.env or variable
    if keychain.is_available():
        ways["keychain"] = _("Type it now, and keep it in the system's keychain")
    ways["variable"] = _("Read it from an environment variable")
    question = _("Your API key")
    if is_optional:
        ways["unset"] = _("Leave it unset")
        question = _("That server's key")

    match prompts.select(question, ways):
        case "keep":
            return ApiKey("keep", _trusted_value(table, current))
        case "keychain":
            value = prompts.password(_("The value:"), partial(_check_value, endpoint))
            return ApiKey("keychain", value)
        case "variable":
            check = partial(_check_variable, table, endpoint)
            name = prompts.text(_("The variable's name:"), variable, check)
            return ApiKey("variable", _variable_value(table, name), name)
    return ApiKey("unset")


def anthropic_variable_in_use(table: ProviderTable) -> str | None:
    """The name of a variable that holds Anthropic credentials, if one is set."""
    for name in ANTHROPIC_VARIABLES:
        if _variable_value(table, name):
            return name
    return None


def _current_source(table: ProviderTable, endpoint: Endpoint) -> SecretSource | None:
    """The key that is set, if it was set for this endpoint and may go there."""
    source = table.settings.provider.api_key
    if source is None or not endpoint.is_same(table.endpoint):
        return None
    if _refuse_anthropic_key(endpoint, source.env, _trusted_value(table, source)):
        return None
    return source


def _trusted_value(table: ProviderTable, source: SecretSource | None) -> str | None:
    """A key's value, if it can be had. A stranger's file could name any secret, so not theirs."""
    if source is None or not table.is_trusted:
        return None
    try:
        return Vault(table.workspace).read("provider.api_key", source)
    except AgentkitError:
        return None


def _variable_value(table: ProviderTable, name: str) -> str | None:
    return table.workspace.env.get(name, "").strip() or None


def _check_value(endpoint: Endpoint, value: str) -> str | None:
    return check_secret(value) or _refuse_anthropic_key(endpoint, None, value)


def _check_variable(table: ProviderTable, endpoint: Endpoint, name: str) -> str | None:
    value = _variable_value(table, name)
    return check_variable_name(name) or _refuse_anthropic_key(endpoint, name, value)


def _refuse_anthropic_key(
    endpoint: Endpoint, variable: str | None, value: str | None
) -> str | None:
    """The reason to refuse, if an Anthropic key would go to a Chat Completions server."""
    if endpoint.kind != "openai":
        return None
    if variable in ANTHROPIC_VARIABLES or (value or "").startswith(ANTHROPIC_KEY_PREFIX):
        return _("An Anthropic key is never sent to this server.")
    return None
