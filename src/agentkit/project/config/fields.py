"""An agent's own config: gathered from the layers, with its secrets fetched."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, SecretStr, ValidationError
from pydantic_core import to_jsonable_python

from agentkit.errors import NotConfiguredError, UsageError, blaming
from agentkit.i18n import _
from agentkit.project.config.layers import Layer
from agentkit.project.config.mistakes import Location, dotted, explain
from agentkit.project.secrets.vault import Vault
from agentkit.spec.config import Config
from agentkit.spec.tables import SecretSource


def load_config(
    model: type[Config],
    agent: str,
    layers: Sequence[Layer],
    vault: Vault,
    *,
    is_delegate: bool = False,
) -> Config:
    """Build and validate an agent's config. Every secret in it is added to the vault."""
    set_by = _strongest_layers(layers)
    values = {key: layer.config[key] for key, layer in set_by.items()}

    def where(location: Location) -> str:
        """The source and key that set a field, or else the place to set it."""
        key = f"config.{dotted(location)}".removesuffix(".")
        if location and str(location[0]) in set_by:
            layer = set_by[str(location[0])]
            return f"{layer.source}: {layer.key(key)}"
        return f"{vault.workspace.config_file}: agents.{agent}.{key}"

    for key, field in model.model_fields.items():
        if is_secret(field.annotation) and isinstance(values.get(key), Mapping | str | int):
            source = secret_source(values[key], where((key,)))
            values[key] = vault.fetch(key, source)
    with blaming(f"Checking the config of '{agent}'", vault.scrub):
        try:
            config = model.model_validate(values)
        except ValidationError as error:
            if any(mistake["type"] != "missing" for mistake in error.errors()):
                raise UsageError(vault.scrub(explain(error, model, where))) from None
            missing = [str(mistake["loc"][0]) for mistake in error.errors()]
            message = _missing_fields_message(missing, model, agent, is_delegate=is_delegate)
            raise NotConfiguredError(message) from None
    _note_secrets("", config, vault)
    return config


def steering_fields(model: type[Config], layers: Sequence[Layer]) -> dict[str, Any]:
    """The config fields that need trust, because they could say where the user's secret goes.

    If the user supplies one of the agent's secrets, these are all the other fields that the
    project or a saved run sets: any of them might be the address that the secret is sent to.
    """
    secret_fields = set()
    for key, field in model.model_fields.items():
        if is_secret(field.annotation):
            secret_fields.add(key)

    set_by = _strongest_layers(layers)
    secret_origins = {set_by[key].origin for key in secret_fields & set_by.keys()}
    if secret_origins.isdisjoint(("user", "variables")):
        return {}

    steering = {}
    for key, layer in set_by.items():
        if layer.origin in ("project", "run") and key not in secret_fields:
            steering[layer.key(f"config.{key}")] = to_jsonable_python(layer.config[key])
    return steering


def is_secret(annotation: Any) -> bool:
    """Whether a field is a `Secret`, or an optional one."""
    is_optional = type(None) in get_args(annotation)
    kinds = get_args(annotation) if is_optional else (annotation,)
    return any(isinstance(kind, type) and issubclass(kind, SecretStr) for kind in kinds)


def secret_source(given: object, where: str) -> SecretSource:
    """Validate a secret as the config gives it. `where` names the setting in an error."""
    try:
        return SecretSource.model_validate(given)
    except ValidationError as error:
        message = explain(error, SecretSource, lambda location: dotted((where, *location)))
        raise UsageError(message) from None


def _strongest_layers(layers: Sequence[Layer]) -> dict[str, Layer]:
    """For each config field, the last layer that sets it."""
    set_by = {}
    for layer in layers:
        for key in layer.config:
            set_by[key] = layer
    return set_by


def _note_secrets(name: str, value: object, vault: Vault) -> None:
    """Add each secret in a value to the vault: those in nested tables, lists and defaults too."""
    if isinstance(value, SecretStr):
        secret = value.get_secret_value()
        if secret:
            vault.fetch(name, SecretSource.model_validate(secret))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            _note_secrets(f"{name}.{index}".lstrip("."), item, vault)
    elif isinstance(value, BaseModel | Mapping):
        for key, item in dict(value).items():
            _note_secrets(f"{name}.{key}".lstrip("."), item, vault)


def _missing_fields_message(
    missing: list[str], model: type[Config], agent: str, *, is_delegate: bool
) -> str:
    descriptions = {key: field.description for key, field in model.model_fields.items()}
    lines = []
    for key in missing:
        description = descriptions.get(key) or ""
        lines.append(f"  {key}: {description}".removesuffix(": "))
    if is_delegate:  # Flags set the fields of the run's own agent.
        return _(
            "The subagent '{agent}' is not configured. It needs:\n{fields}\n"
            "Run `agentkit wizard {agent}`, or fill in [agents.{agent}.config] in agentkit.toml.",
            agent=agent,
            fields="\n".join(lines),
        )
    return _(
        "The agent '{agent}' is not configured. It needs:\n{fields}\n"
        "Run `agentkit wizard {agent}`, or pass --set config.{first}=VALUE.",
        agent=agent,
        fields="\n".join(lines),
        first=missing[0],
    )
