"""The coding agent: its defaults, and its tools for git."""

import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from agentkit import AgentSpec, Effect, FileScope, Finding, ToolError, tool
from agentkit.events import ToolCall
from agentkit_code.repository import Repository

# Bash is among them, since a command can change a file as well as an edit can.
_ASKED_ABOUT = ("Write", "Edit", "NotebookEdit", "Bash")

_Paths = Annotated[
    list[str],
    Field(min_length=1, max_length=1000, description="Files, new, changed or deleted. No folders."),
]


def _commit_label(arguments: Mapping[str, Any]) -> str:
    subject = arguments["message"].strip().partition("\n")[0]
    return f"Commit: {subject}"


def _commit_preview(agent: "Coder", arguments: Mapping[str, Any]) -> str:
    """The files may hold the person's own changes too, so they see all that would go in."""
    files = [_file_to_commit(path, agent.files) for path in arguments["paths"]]
    return Repository(agent.files.project).describe(files)


def _file_to_commit(path: str, files: FileScope) -> Path:
    """The file itself, and not what it links to. A denied one ends the call as denied."""
    files.for_reading(path)
    named = files.project / path
    file = files.for_reading(named.parent) / named.name
    if not file.is_relative_to(files.project):
        raise ToolError(f"{path} is outside the project.")
    if file.is_dir() and not file.is_symlink():
        raise ToolError(f"{path} is a folder. Name each file, so that the person sees them.")
    return file


class Coder(AgentSpec):
    """Changes code, runs its tests, and commits. It asks before each edit and command."""

    name = "code"
    prompt = Path("prompt.md")
    builtin_tools = ("Read", "Grep", "Glob", "TodoWrite", *_ASKED_ABOUT)
    project_instructions = True
    writable_dirs = (".",)

    def __init__(self) -> None:
        self._one_at_a_time = threading.Lock()

    def effect_of(self, call: ToolCall) -> Effect | None:
        """Guided mode would run a local change unasked. This effect asks, and offers "always"."""
        return "external" if call.tool in _ASKED_ABOUT else None

    def check(self) -> Iterator[Finding]:
        try:
            Repository(self.files.project).require_identity()
        except ToolError as error:
            yield Finding("warning", f"It can edit, but not commit. {error}")
        else:
            yield Finding("ok", "git can commit here.")

    @tool(effect="external", label="Start the branch {name}")
    def git_branch(self, name: str) -> str:
        """Make a branch at the current commit, and switch to it. No file changes."""
        with self._one_at_a_time:
            Repository(self.files.project).start_branch(name)
        return f"Switched to the new branch {name}."

    @tool(
        effect="external",
        label=_commit_label,
        preview=_commit_preview,
        result_line=lambda text: text.partition("\n")[0],
    )
    def git_commit(self, message: Annotated[str, Field(pattern=r"\S")], paths: _Paths) -> str:
        """Commit exactly these files, as they are now, on the current branch. No hook runs."""
        files = [_file_to_commit(path, self.files) for path in paths]
        with self._one_at_a_time:
            return Repository(self.files.project).commit(message, files)
