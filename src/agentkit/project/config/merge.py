"""Layers, folded into one set of settings. A stronger layer wins, but lifts no denial."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from agentkit.project.config.layers import Layer
from agentkit.spec.rules import Rules
from agentkit.spec.settings import Notify, Options, Provider, Settings, in_domains

ADDED_UP = (
    "denied_paths",
    "disallowed_tools",
    "extra_writable_dirs",
    "sandbox_readable",
    "agent_files",
    "extensions",
    "plugin_roots",
)
_MERGED_BY_NAME = ("secrets", "mcp_servers", "theme", "tokens")
_ONLY_TIGHTENED = ("ask_expires", "daily_budget_usd")
ABOUT_THE_MODEL = ("price", "context_tokens", "max_output_tokens")


def merge(layers: Sequence[Layer], project: Path) -> Settings:
    return Settings.model_construct(project=project, **_fold(layers))


def as_table(layers: Sequence[Layer]) -> dict[str, Any]:
    """What the layers set, as one table of JSON values. A `Secret` comes out as stars."""
    table = Options.model_construct(**_fold(layers)).model_dump(mode="json", exclude_unset=True)
    config: dict[str, Any] = {}
    for layer in layers:
        config.update(layer.config)
    if config:
        table["config"] = to_jsonable_python(config, fallback=str)
    return table


def tightened(settings: Settings, by: Settings) -> Settings:
    """The settings with another agent's limits on tools and domains added. Nothing is loosened."""
    rules = settings.rules
    limits: dict[str, Any] = {
        "rules": _combine("rules", rules, Rules(deny=by.rules.deny, ask=by.rules.ask)),
        "disallowed_tools": settings.disallowed_tools + by.disallowed_tools,
        "web_domains": by.web_domains,
        "after_untrusted": _combine(
            "after_untrusted", settings.after_untrusted, by.after_untrusted
        ),
    }
    if settings.web_domains is not None:
        limits["web_domains"] = _combine("web_domains", settings.web_domains, by.web_domains)
    return settings.model_copy(update=limits)


def _fold(layers: Sequence[Layer]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for layer in layers:
        for key in layer.options.model_fields_set:
            value = getattr(layer.options, key)
            if values.get(key) is not None:
                value = _combine(key, values[key], value)
            values[key] = value
    return values


def _combine(key: str, weak: Any, strong: Any) -> Any:
    if key in ADDED_UP:
        return tuple(dict.fromkeys(weak + strong))
    if key in _MERGED_BY_NAME:
        return weak | strong
    if key in _ONLY_TIGHTENED:
        return min(weak, strong or weak)
    if isinstance(strong, Provider):
        return _combine_providers(weak, strong)
    if isinstance(strong, Notify):
        return weak.model_copy(update=_given(strong))
    if isinstance(strong, Rules):
        allow = strong.allow if "allow" in strong.model_fields_set else weak.allow
        return Rules(deny=weak.deny + strong.deny, ask=weak.ask + strong.ask, allow=allow)
    if key == "after_untrusted":
        return "ask" if "ask" in (weak, strong) else strong
    if key == "web_domains":
        return _common_domains(weak, weak if strong is None else strong)
    return strong


def _combine_providers(weak: Provider, strong: Provider) -> Provider:
    """Key by key, except that what belongs to one server does not follow a move to another."""
    combined = weak.model_copy(update=_given(strong))
    was_openai = weak.kind == "openai"
    is_openai = combined.kind == "openai"
    left_behind = []
    if was_openai and not is_openai and strong.base_url is None:
        left_behind += ["base_url", "api_key", *ABOUT_THE_MODEL]
    elif _host(weak.base_url) != _host(combined.base_url):
        if weak.base_url:
            left_behind += ABOUT_THE_MODEL
        if was_openai != is_openai or (is_openai and weak.base_url):
            left_behind.append("api_key")
    return combined.model_copy(update={name: getattr(strong, name) for name in left_behind})


def _given(table: Notify | Provider) -> dict[str, Any]:
    """The keys that a layer set in a table."""
    return {name: getattr(table, name) for name in table.model_fields_set}


def _host(url: str | None) -> str | None:
    """An address's host and port."""
    return url and url.split("/")[2].lower()


def _common_domains(weak: tuple[str, ...], strong: tuple[str, ...]) -> tuple[str, ...]:
    """The domains that both lists allow."""
    common = []
    for domain in dict.fromkeys(weak + strong):
        if in_domains(domain, weak) and in_domains(domain, strong):
            common.append(domain)
    return tuple(common)
