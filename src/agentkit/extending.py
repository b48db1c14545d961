"""What the author of an extension, or of a command, writes against."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentkit.errors import UsageError
from agentkit.events import Result
from agentkit.inert import inert
from agentkit.project.config import trust
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.layers import make_layer
from agentkit.project.destinations import plan_without_setup
from agentkit.project.files.git import git_environment
from agentkit.project.files.storage import read_json, write_atomically, write_json
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.plugins.manifests import PluginFolder, plugin_folders
from agentkit.project.project import Project
from agentkit.project.secrets.detection import literal_secrets, quotes_a_secret
from agentkit.project.setup import Setup, set_up
from agentkit.runs.folder import make_state_dir, no_run
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import Extension, Folders, LiveSession, SlashCommand
from agentkit.spec.frontmatter import Document, read_document
from agentkit.spec.markdown import parse_tool_list
from agentkit.spec.references import file_references
from agentkit.stdout import only_for_results

__all__ = [
    "Document",
    "Extension",
    "Folders",
    "LiveSession",
    "PluginFolder",
    "SlashCommand",
    "announce",
    "file_references",
    "find_project",
    "git_environment",
    "inert",
    "is_trusted",
    "mask_secrets",
    "only_for_results",
    "parse_settings",
    "parse_tool_list",
    "plugin_folders",
    "prepare",
    "read_document",
    "read_json",
    "record_trust",
    "refuse_secrets",
    "state_folder",
    "write_atomically",
    "write_json",
]


def prepare(
    agent: AgentRef, *, project: str | Path | None = None, **settings: Any
) -> tuple[AgentSpec[Any], Mapping[str, Extension]]:
    """Set an agent and its extensions up as a session would, with no run and no credentials.

    Raises `UsageError` for whatever would stop a run from starting.
    """
    setup = _set_up(agent, project, settings)
    return setup.agent, setup.extensions.on


def refuse_secrets(
    stored: object, agent: AgentRef, *, project: str | Path | None = None, **settings: Any
) -> None:
    """Check what a plugin is about to keep outside a run: some JSON data, and the run's settings.

    Raises `UsageError` if either spells out one of the secrets or credentials that the run would
    have, and for whatever `prepare` would. A reference, such as `{ env = "NAME" }`, passes.
    """
    setup = _set_up(agent, project, settings)
    for key in literal_secrets(settings, setup.agent.config):
        raise UsageError(
            f"{key} holds a secret, and would be stored. "
            'Give a reference such as { env = "NAME" }, or put it in the config.'
        )
    if quotes_a_secret([stored, settings], setup.vault):
        raise UsageError(
            "That holds the value of a secret, and would be stored. "
            "Write {{secret:NAME}} in its place."
        )


def mask_secrets(
    text: str, agent: AgentRef, *, project: str | Path | None = None, **settings: Any
) -> str:
    """The text as the run would scrub it, for data from outside that cannot simply be refused."""
    return _set_up(agent, project, settings).scrubber()(text)


def announce(
    result: Result,
    *,
    title: str = "",
    once: str | None = None,
    project: str | Path | None = None,
    **settings: Any,
) -> None:
    """Send the notification for a result, if `[notify]` asks for its status. This does not wait.

    It is for a plugin that opens sessions with `announce=False`, since it decides how they end.
    The result must hold no secret. Raises `UsageError` if `[notify]` is wrong or not trusted.

    Args:
        result: What to announce. Its `agent` chooses the `[agents.NAME]` table.
        title: What the run was asked to do.
        once: A key under which nothing is announced twice from this project's folder.
        project: The project's folder. By default it is found from the working directory.
        settings: The run's own settings, as for `Session.open`.
    """
    from agentkit.notify.notifier import Notifier

    workspace = Workspace.find(project)
    given = [make_layer("flags", "The options given", settings)]
    plan = plan_without_setup(workspace, result.agent, given)
    Notifier(workspace, plan).announce(result, title, once=once)


def is_trusted(key: str, value: object, *, project: str | Path | None = None) -> bool:
    """Whether the user trusts this JSON value under this key, in this project.

    It is for something risky that reaches a plugin from outside agentkit.toml. Start the key with
    the plugin's name. `AGENTKIT_TRUST=1` trusts everything.
    """
    return not trust.untrusted({key: value}, Workspace.find(project))


def record_trust(key: str, value: object, *, project: str | Path | None = None) -> None:
    """Remember that the user, having seen the value, trusts it. Only a digest of it is stored."""
    trust.accept({key: value}, Workspace.find(project))


def find_project(given: str | Path | None = None) -> Path:
    """The given folder; else the nearest with agentkit.toml, the git root, or this one."""
    return Workspace.find(given).root


def state_folder(project: str | Path) -> Path:
    """The project's `.agentkit/`, which is private and ignored by git. It is made if need be."""
    folder = Workspace.find(project).state_dir
    make_state_dir(folder / "runs")
    return folder


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """The `KEY=VALUE` pairs of `--set`, as keywords for a session or for `prepare`."""
    return parse_assignments(pairs)


def _set_up(agent: AgentRef, project: str | Path | None, settings: Mapping[str, Any]) -> Setup:
    workspace = Workspace.find(project)
    given = [make_layer("flags", "The options given", settings)]
    return set_up(Project.load(workspace, given), agent, no_run(workspace), given)
