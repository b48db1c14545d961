"""The project's own instructions for a model: AGENTS.md, or else CLAUDE.md."""

from collections.abc import Callable
from pathlib import Path

from agentkit.project.config.layers import read_config_text
from agentkit.project.files.scope import INSTRUCTION_FILES
from agentkit.project.files.workspace import Workspace
from agentkit.spec.files import FileScope


def project_instructions(
    files: FileScope, workspace: Workspace, warn: Callable[[str], None]
) -> str:
    """The text of the first such file that the model may be sent. Empty if there is none."""
    for name in INSTRUCTION_FILES:
        path = workspace.config_root / name
        if path.is_file() and _may_instruct(path, files, workspace):
            return read_config_text(path)
    return ""


def _may_instruct(path: Path, files: FileScope, workspace: Workspace) -> bool:
    """Whether the model may be sent a file of instructions, which may be a link.

    One from another folder is judged by the place that it would have in the project.
    """
    folder = workspace.config_root
    if folder == workspace.root:
        return files.can_read(path)
    real = path.resolve()
    if not real.is_relative_to(folder):
        return False
    return not (files.is_denied(path.name) or files.is_denied(real.relative_to(folder)))
