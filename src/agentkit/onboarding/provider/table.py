"""The draft's `[provider]` table, and what a move to another provider takes out of the file."""

import re
from collections.abc import Sequence
from typing import Any

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.onboarding.document import Key
from agentkit.onboarding.draft import Draft
from agentkit.onboarding.provider.endpoint import Endpoint
from agentkit.project.config import trust
from agentkit.project.config.layers import Layer
from agentkit.project.config.merge import ABOUT_THE_MODEL, merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.provider import find_credentials
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import Provider
from agentkit.terminal.screen import Screen

_ANTHROPIC_ADDRESS = "https://api.anthropic.com"
_CLAUDE_NAME = r"(haiku|sonnet|opus|opusplan|fable|claude-[a-z0-9-]+)(\[1m\])?"


class ProviderTable:
    """One agent's provider settings: those in force, and the draft's changes to them."""

    def __init__(
        self, draft: Draft, layers: Sequence[Layer], workspace: Workspace, screen: Screen
    ) -> None:
        self.draft = draft
        self.workspace = workspace
        self.settings = merge(layers, workspace.root)
        self.endpoint = Endpoint.of(self.settings.provider)
        self._layers = layers
        self._screen = screen
        # The settings stay together: a price of zero at the top level would reach other agents.
        self._scope: Key = ()
        agent_scope = ("agents", draft.agent)
        if self._has_any(agent_scope, "kind", "base_url", "api_key"):
            self._scope = agent_scope

    @property
    def is_trusted(self) -> bool:
        """Whether the person has accepted the provider settings, which may be a stranger's."""
        risky = trust.risky_settings(self._layers, self.workspace)
        return not any("provider." in key for key in trust.untrusted(risky, self.workspace))

    @property
    def is_paid(self) -> bool:
        """Whether a price above zero is set."""
        price = self.settings.provider.price
        return price is not None and price.input + price.output > 0

    @property
    def flagged_model(self) -> str | None:
        """The model that a flag gave, if any."""
        return self.draft.changes.get(self.draft.host_key("model"))

    def describe_credentials(self) -> str | None:
        """The credentials that a run would use. None while a provider setting is untrusted."""
        if not self.is_trusted:
            return None
        try:
            return find_credentials(self.settings, Vault(self.workspace)).description
        except UsageError:
            return None

    def key(self, name: str) -> Key:
        """Where a provider setting goes."""
        return *self._scope, "provider", name

    def set(self, name: str, value: Any) -> None:
        """Change a provider setting. None removes it."""
        self.draft.changes[self.key(name)] = value

    def use(self, endpoint: Endpoint) -> None:
        """Name the endpoint. If it is a new one, remove what belonged to the one before."""
        self.set("kind", endpoint.kind)
        # A file cannot unset what it inherits. Otherwise the default kind need not be named.
        if endpoint.kind == "anthropic" and self._inherited().kind in (None, "anthropic"):
            self.set("kind", None)
        self._set_address(endpoint)
        self._leave_for(endpoint)

    def use_model(self, name: str, endpoint: Endpoint) -> None:
        """Name the model. If it is a new one, remove the price and limits of the one before."""
        own_key = self.draft.host_key("model")
        scope_key = (*self._scope, "model")
        is_same_server = endpoint.is_same(self.endpoint)
        if self._scope or not is_same_server:
            self._move_model(own_key, scope_key, name)
        else:
            self.draft.changes[own_key] = name
        if is_same_server and name != self.settings.model:
            stale = list(ABOUT_THE_MODEL)
            if endpoint.is_local and self.is_paid:  # A local proxy's price must not become zero.
                stale.remove("price")
            for setting in stale:
                self._remove(self.draft.host_key("provider", setting))

    def follow_flags(self) -> None:
        """If flags name another provider, remove what belonged to the one before."""
        changes = self.draft.changes
        if self._scope:
            for key in list(changes):
                if key[0] in ("provider", "model"):
                    changes[*self._scope, *key] = changes.pop(key)
        kind = changes.get(self.key("kind"), self.endpoint.kind)
        # Left in place, the address would be sent Anthropic's or a cloud's credentials.
        leaves_openai = self.endpoint.kind == "openai" and kind != "openai"
        if leaves_openai and self.key("base_url") not in changes:
            self._set_address(Endpoint(kind))
        base_url = changes.get(self.key("base_url"), self.endpoint.base_url)
        self._leave_for(Endpoint(kind, base_url or ""))

    def _set_address(self, endpoint: Endpoint) -> None:
        """Write the address. Anthropic's own is needed only to override an inherited one."""
        base_url = endpoint.base_url or None
        if base_url is None and endpoint.kind == "anthropic" and self._inherited().base_url:
            base_url = _ANTHROPIC_ADDRESS
        self.set("base_url", base_url)

    def _inherited(self) -> Provider:
        """The provider settings of the layers that are weaker than the table that is edited."""
        weaker = [layer for layer in self._layers if self._is_inherited(layer)]
        return merge(weaker, self.workspace.root).provider

    def _move_model(self, own_key: Key, scope_key: Key, name: str) -> None:
        """Write the model beside its provider, and over any that the agent has of its own."""
        if self._scope and own_key != scope_key:
            self.draft.changes.pop(own_key, None)  # Where a flag put it.
        else:
            self.draft.changes[own_key] = name
        self.draft.changes[scope_key] = name

    def _leave_for(self, endpoint: Endpoint) -> None:
        """Remove the earlier provider's key, price, limits and model, unless given anew."""
        if endpoint.is_same(self.endpoint):
            return
        for scope in self._scopes_that_move():
            for name in ("api_key", *ABOUT_THE_MODEL):
                self._remove((*scope, "provider", name))
            model = self.draft.file.get((*scope, "model"))
            if model and not self._model_carries_over(model, endpoint):
                self._remove((*scope, "model"))
        self._warn_of_leftovers(endpoint)

    def _scopes_that_move(self) -> list[Key]:
        """The table that is edited, and those of the agents that take their provider from it."""
        scopes = [self._scope]
        if self._scope:
            return scopes
        for agent in self.draft.file.get(("agents",)) or {}:
            if not self._has_any(("agents", agent), "kind", "base_url"):
                scopes.append(("agents", agent))
        return scopes

    def _model_carries_over(self, model: str, endpoint: Endpoint) -> bool:
        """Whether the model's name means something at the new endpoint too."""
        if endpoint.kind == "openai":
            return False
        had_no_provider = self.endpoint == Endpoint("anthropic")
        return had_no_provider or re.fullmatch(_CLAUDE_NAME, model) is not None

    def _warn_of_leftovers(self, endpoint: Endpoint) -> None:
        """Name the earlier provider's settings that are not in the table that is edited."""
        for layer in self._layers:
            is_variables = layer.origin == "variables"
            if not (is_variables or self._is_inherited(layer)):
                continue
            provider = layer.options.provider
            if not is_variables and endpoint.is_same(Endpoint.of(provider)):
                continue
            names = ["api_key", *ABOUT_THE_MODEL]
            if is_variables:
                names += ["kind", "base_url"]
            elif endpoint.kind != "anthropic" and not endpoint.base_url:
                names.append("base_url")
            keys = [f"provider.{name}" for name in names if getattr(provider, name) is not None]
            if keys:
                warning = _(
                    "Also set in {source}, and perhaps meant for the earlier provider: {keys}",
                    source=layer.source,
                    keys=", ".join(keys),
                )
                self._screen.say(warning, "warning")

    def _is_inherited(self, layer: Layer) -> bool:
        """Whether a layer is weaker than the table that is edited."""
        if layer.origin == "project":
            return bool(self._scope) and layer.agent is None
        return layer.origin == "user"

    def _has_any(self, scope: Key, *names: str) -> bool:
        table = self.draft.file.get((*scope, "provider")) or {}
        return any(name in table for name in names)

    def _remove(self, key: Key) -> None:
        """Remove a setting from the file, unless the draft gives it, or a part of it, a value."""
        is_given = any(changed[: len(key)] == key for changed in self.draft.changes)
        if not is_given:
            self.draft.changes[key] = None
