"""What the author of an extension, or of a command, writes against."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentkit.inert import inert
from agentkit.project.config.layers import make_layer
from agentkit.project.files.storage import read_json, write_atomically, write_json
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import AgentRef
from agentkit.project.setup import Project, set_up
from agentkit.runs.folder import no_run
from agentkit.spec.agent import AgentSpec
from agentkit.spec.extension import Extension, Folders, SlashCommand
from agentkit.spec.frontmatter import Document, read_document
from agentkit.spec.markdown import parse_tool_list

__all__ = [
    "Document",
    "Extension",
    "Folders",
    "SlashCommand",
    "inert",
    "parse_tool_list",
    "prepare",
    "read_document",
    "read_json",
    "write_atomically",
    "write_json",
]


def prepare(
    agent: AgentRef, *, project: str | Path | None = None, **settings: Any
) -> tuple[AgentSpec[Any], Mapping[str, Extension]]:
    """Set an agent and its extensions up as a session would, with no run and no credentials.

    Raises `UsageError` for whatever would stop a run from starting.
    """
    workspace, given = Workspace.find(project), [make_layer("flags", "The options given", settings)]
    setup = set_up(Project.load(workspace, given), agent, no_run(workspace), given)
    return setup.agent, setup.extensions.on
