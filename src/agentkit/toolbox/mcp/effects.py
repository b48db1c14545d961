"""What a server's tool may do: as the config states, or else as its annotations claim."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from agentkit.gates.policy import is_named
from agentkit.spec.tools import Effect

if TYPE_CHECKING:  # The MCP library is slow to import, and judging a past run needs none of it.
    from mcp import types


def effect_of(offered: "types.Tool", name: str, stated: Mapping[str, Effect]) -> Effect:
    """The effect of the tool whose full name is `name`."""
    return stated_effect(stated, name, offered.name) or _claimed_effect(offered.annotations)


def stated_effect(
    stated: Mapping[str, Effect], name: str, own_name: str | None = None
) -> Effect | None:
    """That of the first glob in a server's `effects` which matches the tool, if any does."""
    for glob, effect in stated.items():
        if is_matched(glob, own_name or name, name):
            return effect
    return None


def is_matched(glob: str, own_name: str, name: str) -> bool:
    """Whether a glob matches the server's own name for a tool, or the one that the model sees."""
    return fnmatchcase(own_name, glob) or is_named(name, (glob,))


def is_open_world(offered: "types.Tool") -> bool:
    """Whether its results may hold a stranger's words. The protocol's default is that they may."""
    return offered.annotations is None or offered.annotations.open_world_hint is not False


def _claimed_effect(hints: "types.ToolAnnotations | None") -> Effect:
    """With any hint, those that are missing have the protocol's defaults."""
    if hints is None:
        return "external"
    given = (
        hints.read_only_hint,
        hints.destructive_hint,
        hints.idempotent_hint,
        hints.open_world_hint,
    )
    if all(hint is None for hint in given):
        return "external"
    if hints.read_only_hint:
        return "read"
    if hints.destructive_hint is False:
        return "external"
    return "destructive"
