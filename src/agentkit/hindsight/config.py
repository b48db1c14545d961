"""The config that past calls are judged by: the project's, with a file's settings pasted in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.project.config.layers import Layer, layers_in, make_layer
from agentkit.project.files.workspace import expanded
from agentkit.spec.settings import Options

JUDGED_BY = frozenset(
    {
        *("rules", "mode", "after_untrusted", "disallowed_tools", "web_domains"),
        *("denied_paths", "readable_dirs", "writable_dirs", "extra_writable_dirs"),
        *("sandbox", "sandbox_domains"),
    }
)
"""The settings that only the gates read here. Nothing runs, so these need no trust."""

# A run's other options that say what tools its agent has.
_ABOUT_THE_AGENT = frozenset(
    {"config", "secrets", "extensions", "agent_files", "plugin_roots"}
    | {"knowledge_dir", "sources_dir"}
)
_NOT_NEEDED = frozenset({"provider", "notify", "tokens"})


def read_proposal(file: Path) -> list[Layer]:
    """The tables of a file that is written as agentkit.toml is."""
    path = expanded(file)
    if not path.exists():
        raise UsageError(f"{file} does not exist. Give a config, or a file with only [rules].")
    return list(layers_in("project", path))


def pasted(layers: Sequence[Layer], proposal: Sequence[Layer]) -> list[Layer]:
    """The layers, as if each of the proposal's settings were written into the project's file."""
    result = [layer for layer in layers if layer.origin != "project"]
    tables = {layer.agent: layer for layer in layers if layer.origin == "project"}
    for new in proposal:
        old = tables.get(new.agent) or make_layer("project", new.source, {}, new.agent)
        values = _values(new.options, JUDGED_BY)
        if "rules" in values:
            lists = _values(new.options.rules, ("allow", "ask", "deny"))
            values["rules"] = old.options.rules.model_copy(update=lists)
        tables[new.agent] = replace(old, options=old.options.model_copy(update=values))
    return [*result, *tables.values()]


def not_tried(layers: Sequence[Layer], proposal: Sequence[Layer]) -> list[str]:
    """The keys of the proposal's other settings, where they are not as in the project's file."""
    tables = {layer.agent: layer for layer in layers if layer.origin == "project"}
    keys = []
    for new in proposal:
        old = tables.get(new.agent) or make_layer("project", new.source, {})
        for key in sorted(new.options.model_fields_set - JUDGED_BY):
            if getattr(new.options, key) != getattr(old.options, key):
                keys.append(new.key(key))
        if new.config and new.config != old.config:
            keys.append(new.key("config"))
    return keys


def for_judging(layers: Iterable[Layer]) -> list[Layer]:
    """Each layer as two: what only the gates read, as if from flags, and what still needs trust."""
    split = []
    for layer in layers:
        others = layer.options.model_fields_set - JUDGED_BY - _NOT_NEEDED
        split.append(replace(layer, options=_only(layer.options, others)))
        for_gates = _only(layer.options, JUDGED_BY)
        split.append(replace(layer, origin="flags", options=for_gates, config={}))
    return split


def options_that_matter(options: Mapping[str, Any], *, for_gates_only: bool) -> dict[str, Any]:
    """Those of a run's saved options that a verdict can depend on, but for the mode."""
    keys = JUDGED_BY if for_gates_only else JUDGED_BY | _ABOUT_THE_AGENT
    return {key: value for key, value in options.items() if key in keys and key != "mode"}


def _values(table: Any, keys: Iterable[str]) -> dict[str, Any]:
    """The values of those of the keys that a table sets."""
    return {key: getattr(table, key) for key in table.model_fields_set.intersection(keys)}


def _only(options: Options, keys: Iterable[str]) -> Options:
    return Options.model_construct(**_values(options, keys))
