"""What a server's tool may do: as the config states, or else as its annotations claim."""

from collections.abc import Mapping
from fnmatch import fnmatchcase

from mcp import types

from agentkit.gates.policy import is_named
from agentkit.spec.tools import Effect


def effect_of(offered: types.Tool, name: str, stated: Mapping[str, Effect]) -> Effect:
    """The effect of the tool whose full name is `name`. The first glob that matches it wins."""
    for glob, effect in stated.items():
        if is_matched(glob, offered.name, name):
            return effect
    return _claimed_effect(offered.annotations or types.ToolAnnotations())


def is_matched(glob: str, own_name: str, name: str) -> bool:
    """Whether a glob matches the server's own name for a tool, or the one that the model sees."""
    return fnmatchcase(own_name, glob) or is_named(name, (glob,))


def is_open_world(offered: types.Tool) -> bool:
    """Whether its results may hold a stranger's words. The protocol's default is that they may."""
    return offered.annotations is None or offered.annotations.open_world_hint is not False


def _claimed_effect(hints: types.ToolAnnotations) -> Effect:
    """With any hint, those that are missing have the protocol's defaults."""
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
