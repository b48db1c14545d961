"""The hooks through which a package adds to agentkit."""

from collections.abc import Awaitable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from agentkit.events import Event
    from agentkit.spec.agent import AgentSpec

GROUP = "agentkit"

hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


@dataclass(frozen=True)
class Command:
    """A subcommand of `agentkit`, imported only when it runs."""

    name: str
    help: str
    target: str
    """`module:attribute`, naming a function with typer's annotations or a `typer.Typer`."""


@_hookspec
def agentkit_agents() -> "Iterable[type[AgentSpec[Any]]]":
    """Return the agents that this package offers."""
    return ()


@_hookspec
def agentkit_extensions() -> Mapping[str, str | type]:
    """Return this package's extensions by name: each a class, or `module:Class` to load lazily."""
    return {}


@_hookspec
def agentkit_commands() -> Iterable[Command]:
    """Return the commands that this package adds."""
    return ()


@_hookspec
def agentkit_run_sources(project: Path) -> Iterable[Any]:
    """Return an `agentkit.inbox.RunSource` for each kind of run that this package owns."""
    return ()


@_hookspec
def agentkit_on_event(
    event: "Event", run: str, time: datetime, agent: str, project: Path
) -> Awaitable[None] | None:
    """Hear of every scrubbed event of every run in this process, in order. May be async.

    Take only the parameters that you need. `run` is the run's id.
    """
    return None
