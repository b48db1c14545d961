"""Suggested rules as TOML. Only `as_toml` writes text that came from a run."""

import re
from collections.abc import Iterator

from agentkit.hindsight.examples import Cluster
from agentkit.hindsight.suggesting import Suggestions
from agentkit.spec.rules import as_toml

_ANY_TEXT = {"type": "string"}


def as_config(found: Suggestions) -> str:
    """A table for each agent, to paste into agentkit.toml. Empty if nothing is suggested."""
    tables = ["\n".join(_table(agent, found)) for agent in sorted(found.clusters)]
    return "\n\n".join(tables)


def counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def _table(agent: str, found: Suggestions) -> Iterator[str]:
    yield f"[agents.{_as_key(agent)}.rules]"
    yield "allow = ["
    if allowed := found.allowed_now[agent]:
        yield "  # Allowed now. This list replaces any other for the agent, so it repeats these."
        for entry in allowed:
            yield f"  {as_toml(entry)},"
    for cluster in sorted(found.clusters[agent], key=lambda one: -len(one.yeses)):
        for comment in _comments(cluster):
            yield f"  # {comment}"
        yield f"  {as_toml(cluster.rule)},"
    yield "]"


def _as_key(name: str) -> str:
    """A key of a TOML table, in quotes only if it needs them."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else as_toml(name)


def _comments(cluster: Cluster) -> Iterator[str]:
    runs = counted(len({yes.run for yes in cluster.yeses}), "run", "runs")
    yield f"{len(cluster.yeses)} yeses in {runs}, and never a no."
    if any(yes.is_destructive for yes in cluster.yeses):
        yield "DESTRUCTIVE: with this rule, nobody is asked before these calls destroy something."
    for name, condition in cluster.rule.arguments.items():
        if condition in (_ANY_TEXT, {"anyOf": [_ANY_TEXT, {"type": "null"}]}):
            yield f"Any text passes as {as_toml(name)}."
