"""Where notifications go: the `[notify]` table, with its addresses fetched as secrets."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from agentkit.errors import UsageError
from agentkit.project.config import trust
from agentkit.project.config.language import choose_language
from agentkit.project.config.layers import Layer, salvaged_layers, variable_layer
from agentkit.project.config.merge import merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.secrets.vault import Vault
from agentkit.spec.settings import Notify
from agentkit.spec.tables import SecretSource


@dataclass(frozen=True)
class Destination:
    """An Apprise address or a command."""

    name: str
    """What to call it, without giving the address away."""
    key: str
    """The name of its outbox: a digest, too short to give the address away."""
    url: str | None = field(default=None, repr=False)
    command: Sequence[str] = ()
    problem: str | None = None
    """Why nothing can be sent there, such as a variable that is not set."""
    key_while_unset: str | None = None
    """The outbox that a process used if it lacked the address, as cron may."""


@dataclass(frozen=True)
class NotifyPlan:
    """What to announce, to where, and in which language."""

    destinations: Sequence[Destination]
    on: Sequence[str]
    link: str | None
    language: str


def plan_notifications(notify: Notify, language: str, vault: Vault) -> NotifyPlan:
    """Fetch the addresses into the vault. One that is missing must not stop a run."""
    destinations = []
    for number, source in enumerate(notify.urls, 1):
        destinations.append(_address(f"notify.urls.{number}", source, vault))
    if notify.command:
        key = _key(notify.command)
        destinations.append(Destination("notify.command", key, command=notify.command))
    distinct = {destination.key: destination for destination in destinations}
    return NotifyPlan(list(distinct.values()), notify.on, notify.link, language)


def plan_without_setup(
    workspace: Workspace, agent: str | None, given: Sequence[Layer] = ()
) -> NotifyPlan:
    """The plan for an agent that may not even start, from as much as can be read and is trusted.

    Raises `UsageError` only if what had to be left out leaves nowhere to send to.
    """
    from_files, errors = salvaged_layers(workspace, ("notify", "language"))
    from_files = [layer for layer in from_files if layer.agent in (None, agent)]
    risky = trust.notify_settings(from_files)
    untrusted = trust.untrusted(risky, workspace)
    layers = [_without(untrusted, layer) for layer in from_files]
    layers += [variable_layer(workspace.env), *given]
    wishes = [layer.options.language for layer in layers]
    language = choose_language(wishes, workspace.env).code
    plan = plan_notifications(merge(layers, workspace.root).notify, language, Vault(workspace))
    if not plan.destinations:
        if errors:
            raise errors[0]
        trust.require_trust([], workspace, risky)
    return plan


def _without(untrusted: Collection[str], layer: Layer) -> Layer:
    """The layer less those of its `[notify]` keys that have not been trusted."""
    if layer.origin != "project":
        return layer
    notify = layer.options.notify
    kept = {}
    for name in notify.model_fields_set:
        if layer.key(f"notify.{name}") not in untrusted:
            kept[name] = getattr(notify, name)
    return replace(layer, options=layer.options.model_copy(update={"notify": Notify(**kept)}))


def _address(name: str, source: SecretSource, vault: Vault) -> Destination:
    key_while_unset = _key([source.env, source.keyring, source.file])
    try:
        url = vault.read(name, source).strip()
    except UsageError as error:
        return Destination(name, key_while_unset, problem=str(error))
    if "://" not in url:
        return Destination(name, key_while_unset, problem="An address looks like SERVICE://…")
    vault.note_address(name, url)
    service = url.partition("://")[0]
    return Destination(f"{name} ({service})", _key(url), url=url, key_while_unset=key_while_unset)


def _key(setting: object) -> str:
    return hashlib.sha256(json.dumps(setting, default=str).encode()).hexdigest()[:12]
