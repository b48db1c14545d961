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
from agentkit.spec.settings import SecretSource


def load_config(model: type[Config], agent: str, layers: Sequence[Layer], vault: Vault) -> Config:
    setter = {key: layer for layer in layers for key in layer.config}
    values = {key: layer.config[key] for key, layer in setter.items()}

    def where(location: Location) -> str:
        key = f"config.{dotted(location)}".removesuffix(".")
        if layer := setter.get(str(location[0])) if location else None:
            return f"{layer.source}: {layer.key(key)}"
        return f"{vault.workspace.config_file}: agents.{agent}.{key}"

    for key, field in model.model_fields.items():
        if is_secret(field.annotation) and isinstance(values.get(key), Mapping | str | int):
            values[key] = vault.fetch(key, secret_source(values[key], where((key,))))
    with blaming(f"Checking the config of '{agent}'", vault.scrub):
        try:
            config = model.model_validate(values)
        except ValidationError as error:
            if any(mistake["type"] != "missing" for mistake in error.errors()):
                raise UsageError(vault.scrub(explain(error, model, where))) from None
            missing = [str(mistake["loc"][0]) for mistake in error.errors()]
            raise NotConfiguredError(_ask_for(missing, model, agent)) from None
    _note_secrets("", config, vault)
    return config


def steering_fields(model: type[Config], layers: Sequence[Layer]) -> dict[str, Any]:
    """The project's fields that need trust, because they could say where the user's secret goes."""
    secret = {key for key, field in model.model_fields.items() if is_secret(field.annotation)}
    setter = {key: layer for layer in layers for key in layer.config}
    if not any(setter[key].origin in ("user", "variables") for key in secret & setter.keys()):
        return {}
    return {
        layer.key(f"config.{key}"): to_jsonable_python(layer.config[key])
        for key, layer in setter.items()
        if layer.origin in ("project", "run") and key not in secret
    }


def is_secret(annotation: Any) -> bool:
    """Whether a field is a `Secret`, or an optional one."""
    kinds = get_args(annotation) if type(None) in get_args(annotation) else (annotation,)
    return any(isinstance(kind, type) and issubclass(kind, SecretStr) for kind in kinds)


def secret_source(given: object, where: str) -> SecretSource:
    try:
        return SecretSource.model_validate(given)
    except ValidationError as error:
        message = explain(error, SecretSource, lambda at: dotted((where, *at)))
        raise UsageError(message) from None


def _note_secrets(name: str, value: object, vault: Vault) -> None:
    """Find the secrets in nested tables, lists and defaults too."""
    if isinstance(value, SecretStr):
        if value.get_secret_value():
            vault.fetch(name, SecretSource.model_validate(value.get_secret_value()))
    elif isinstance(value, BaseModel | Mapping | list | tuple):
        items = enumerate(value) if isinstance(value, list | tuple) else dict(value).items()
        for key, item in items:
            _note_secrets(f"{name}.{key}".lstrip("."), item, vault)


def _ask_for(missing: list[str], model: type[Config], agent: str) -> str:
    about = {key: field.description or "" for key, field in model.model_fields.items()}
    lines = [f"  {key}: {about.get(key, '')}".removesuffix(": ") for key in missing]
    return _(
        "The agent '{agent}' is not configured. It needs:\n{fields}\n"
        "Run `agentkit wizard {agent}`, or pass --set config.{first}=VALUE.",
        agent=agent,
        fields="\n".join(lines),
        first=missing[0],
    )
