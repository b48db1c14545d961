"""The wizard's questions about the provider, in the order that they are asked."""

from dataclasses import dataclass, replace

from agentkit.i18n import _
from agentkit.onboarding.answers import check_address
from agentkit.onboarding.provider.endpoint import Endpoint
from agentkit.onboarding.provider.keys import ApiKey, anthropic_variable_in_use, ask_key
from agentkit.onboarding.provider.models import ask_model, is_claude
from agentkit.onboarding.provider.table import ProviderTable
from agentkit.terminal.prompts import Prompts
from agentkit.terminal.screen import Screen


@dataclass(frozen=True)
class _Service:
    """A hosted service that speaks Chat Completions."""

    label: str
    base_url: str
    variable: str
    """Where its key usually is."""


_SERVICES = {
    "openai": _Service("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "gemini": _Service(
        "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    ),
    "openrouter": _Service("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
}
_CLOUDS = {
    "bedrock": "Amazon Bedrock",
    "vertex": "Google Vertex AI",
    "foundry": "Microsoft Foundry",
}
_OLLAMA_ADDRESS = "http://localhost:11434/v1"


def ask_provider(table: ProviderTable, prompts: Prompts, screen: Screen) -> None:
    """Ask how to reach a model, and put the answers in the draft."""
    way = prompts.select(_("How will you reach a model?"), _ways(table))
    if way == "keep":
        return
    if way in _CLOUDS:
        table.use(Endpoint(way))
    elif way == "anthropic":
        endpoint = Endpoint("anthropic")
        key = ask_key(table, endpoint, "ANTHROPIC_API_KEY", prompts, is_optional=False)
        table.use(endpoint)
        key.save(table, endpoint)
    else:
        _ServerQuestions(way, table, prompts, screen).ask()


def _ways(table: ProviderTable) -> dict[str, str]:
    ways: dict[str, str] = {}
    if found := table.describe_credentials():
        ways["keep"] = _("Keep using {name}", name=found)
    ways["anthropic"] = _("An Anthropic API key")
    for way, service in _SERVICES.items():
        ways[way] = service.label
    ways["ollama"] = "Ollama"
    ways["server"] = _("Another server")
    return ways | _CLOUDS


class _ServerQuestions:
    """The questions about a server with models of its own: its address, its key and the model."""

    def __init__(self, way: str, table: ProviderTable, prompts: Prompts, screen: Screen) -> None:
        self._table = table
        self._prompts = prompts
        self._screen = screen
        self._service = _SERVICES.get(way)
        self._is_ollama = way == "ollama"
        self._endpoint = Endpoint("openai")
        self._key = ApiKey("unset")

    def ask(self) -> None:
        """Ask them all, and put the answers in the draft."""
        self._endpoint = self._ask_endpoint()
        self._key = self._ask_key()
        models = self._find_models()
        model = self._table.flagged_model
        if model is None:
            model = ask_model(models, self._default_model(models), self._prompts)

        self._table.use(self._endpoint)
        self._table.use_model(model, self._endpoint)
        self._key.save(self._table, self._endpoint)
        if context_tokens := models.get(model):
            self._table.set("context_tokens", context_tokens)
        is_local = self._is_ollama or self._endpoint.is_local
        if is_local and not is_claude(model):  # A server that offers Claude passes requests on.
            self._price_at_zero()
        self._warn_of_inherited_key()

    def _ask_endpoint(self) -> Endpoint:
        current = self._table.endpoint
        if self._service:
            return Endpoint("openai", self._service.base_url)
        if self._is_ollama:
            default = _OLLAMA_ADDRESS
            if current.base_url.endswith(":11434/v1"):
                default = current.base_url
            return self._endpoint_at("openai", self._ask_address(default))
        address = self._ask_address(current.base_url)
        protocols = {"openai": "OpenAI Chat Completions", "anthropic": "Anthropic Messages"}
        usual = None
        if address == current.base_url:
            usual = current.kind
        kind = self._prompts.select(_("Which protocol does it speak?"), protocols, usual)
        return self._endpoint_at(kind, address)

    def _ask_address(self, default: str) -> str:
        return self._prompts.text(_("The server's address:"), default, check_address)

    def _endpoint_at(self, kind: str, address: str) -> Endpoint:
        endpoint = Endpoint.typed(kind, address)
        if self._is_ollama and not endpoint.base_url.endswith("/v1"):
            return replace(endpoint, base_url=f"{endpoint.base_url}/v1")
        return endpoint

    def _ask_key(self) -> ApiKey:
        if self._is_ollama:
            is_same_server = self._endpoint.is_same(self._table.endpoint)
            if not (is_same_server and self._table.settings.provider.api_key):
                return ApiKey("unset")
        variable = ""  # With a default, Enter would send one service's key to another.
        if self._service:
            variable = self._service.variable
        is_optional = self._service is None
        return ask_key(
            self._table, self._endpoint, variable, self._prompts, is_optional=is_optional
        )

    def _find_models(self) -> dict[str, int | None]:
        """The server's models with their context sizes, or none if the person goes on without."""
        from agentkit.onboarding.provider.listing import list_models  # Importing httpx2 is slow.

        while True:
            if self._service and self._key.value is None:
                self._screen.say(self._why_no_key(), "warning")
                return {}
            self._screen.say(_("Asking the server for its models…"), "muted")
            listing = list_models(self._endpoint, self._key.value)
            if listing.endpoint != self._endpoint:
                self._endpoint = listing.endpoint
                self._screen.say(_("It answers at {address}.", address=self._endpoint.base_url))
            if listing.models:
                return listing.models
            self._screen.say(listing.problem or _("The server lists no models."), "warning")
            if not self._ask_for_correction():
                return {}

    def _why_no_key(self) -> str:
        if self._key.variable:
            return _("{name} is not set, so the models are not listed.", name=self._key.variable)
        return _("Without the key's value, the models are not listed.")

    def _ask_for_correction(self) -> bool:
        """Let the person correct an answer, and return whether to ask the server again."""
        choices: dict[str, str] = {}
        if not self._service:
            choices["address"] = _("Correct the address")
        if not self._is_ollama:
            choices["key"] = _("Give another key")
        choices["again"] = _("Try again")
        choices["go on"] = _("Go on without the list")
        choice = self._prompts.select(_("What now?"), choices)
        if choice == "address":
            earlier = self._endpoint
            self._endpoint = self._endpoint_at(earlier.kind, self._ask_address(earlier.base_url))
            if not self._endpoint.is_same(earlier):  # The key was given for the earlier address.
                self._key = self._ask_key()
        elif choice == "key":
            self._key = self._ask_key()
        return choice != "go on"

    def _default_model(self, models: dict[str, int | None]) -> str:
        """The model that is set, if this server has it or it was set for this server."""
        settings = self._table.settings
        if "model" not in settings.model_fields_set:
            return ""
        if settings.model in models or self._endpoint.is_same(self._table.endpoint):
            return settings.model
        return ""

    def _price_at_zero(self) -> None:
        """Make a local server free, unless it has been given a price."""
        if self._table.is_paid and self._endpoint.is_same(self._table.endpoint):
            return
        self._table.set("price", {"input": 0, "output": 0})
        notice = _(
            "The price is set to zero, as for a local model. If this server passes requests on "
            "to a paid one, change provider.price, or no budget will stop a run."
        )
        self._screen.say(notice)

    def _warn_of_inherited_key(self) -> None:
        """With no key of its own, a Messages server gets the one in the environment."""
        if self._endpoint.kind != "anthropic" or self._key.way != "unset":
            return
        if name := anthropic_variable_in_use(self._table):
            warning = _("{name} is set, so a run will send it to this server.", name=name)
            self._screen.say(warning, "warning")
