"""What to tell someone who lacks a plugin or an extra: the command that adds it."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Literal, TypeAlias

from agentkit.errors import AgentkitError
from agentkit.installation.installers import find_installer
from agentkit.installation.requirements import Requirement

Kind: TypeAlias = Literal["agent", "command", "extension"]

PLUGINS: dict[Kind, dict[str, str]] = {
    "agent": {
        "browser": "agentkit-browser",
        "code": "agentkit-code",
        "research": "agentkit-research",
        "review": "agentkit-review",
    },
    "command": {
        "acp": "agentkit-acp",
        "eval": "agentkit-evals",
        "jobs": "agentkit-jobs",
        "review": "agentkit-review",
        "telegram": "agentkit-telegram",
    },
    "extension": {"intake": "agentkit-research", "schedules": "agentkit-jobs"},
}
"""What the plugins in agentkit's own repository offer, each with its plugin."""


def missing_plugin(kind: Kind, name: str) -> str | None:
    """The whole error for a name that one of our plugins offers, if that one is not installed."""
    plugin = PLUGINS[kind].get(name)
    if plugin is None or any(distributions(name=plugin)):
        return None
    how = _how_to_add(lambda host: host.plugin(plugin))
    return f"The {kind} '{name}' comes with the plugin {plugin}, which is not installed. {how}"


def how_to_add_extra(extra: str) -> str:
    """The end of a message about a missing extra. Its last line is the command."""
    return _how_to_add(lambda host: host.with_extras(extra))


def _how_to_add(wanted: Callable[[Requirement], Requirement]) -> str:
    """`wanted` is given the host's source, and returns what to install from there."""
    try:
        installer = find_installer()
    except AgentkitError as error:
        return str(error)
    host = installer.host
    lead = "To add it, run:"
    if not (host.is_git or host.is_folder):  # A wheel, which has no plugins beside it.
        host = replace(host, location=".", subdirectory="")
        lead = "To add it, run this in a clone of agentkit:"
    elif host.is_folder and not Path(host.location).is_dir():
        lead = f"To add it, put a clone of agentkit back at {host.location}, and run:"
    return f"{lead}\n  {installer.command([wanted(host)])}"
