"""What `check` says of other tools' files in the project that have no effect here."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.project.config.layers import read_config_text
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.project_skills import project_skills
from agentkit.spec.agent import Finding
from agentkit.spec.references import file_references

_NO_SETTINGS = (
    "Its permissions and hooks do not hold here: use [rules] and denied_paths in agentkit.toml."
)
_NO_INSTRUCTIONS = "An agent is given only AGENTS.md, or else CLAUDE.md, with what that imports."
_UNREAD = {
    ".claude/settings.json": _NO_SETTINGS,
    ".claude/settings.local.json": _NO_SETTINGS,
    ".claude/rules": _NO_INSTRUCTIONS,
    ".claude/CLAUDE.md": _NO_INSTRUCTIONS,
    "CLAUDE.local.md": _NO_INSTRUCTIONS,
}


def unread_files(workspace: Workspace) -> Iterator[Finding]:
    """A warning for each file that no agent reads, and that people expect to count."""
    root = workspace.config_root
    first = root / "AGENTS.md"
    unread = dict(_UNREAD)
    if first.is_file():
        unread["CLAUDE.md"] = "AGENTS.md comes first. To have both, write @CLAUDE.md in that."
    else:
        first = root / "CLAUDE.md"
    in_use = [first, *_imports(first)]
    for name, why in unread.items():
        path = root / name
        if path.exists() and not (_is_among(path, in_use) or _only_imports_agents_md(path)):
            yield Finding("warning", f"{name} is not read. {why}")


def unloaded_skills(workspace: Workspace, agents: Sequence[str]) -> Iterator[Finding]:
    """Warn that the project's skills, commands and subagents are nothing to these agents."""
    folders = project_skills(workspace)
    if folders and agents:
        yield Finding(
            "warning",
            f"Not loaded for {', '.join(agents)}: {', '.join(folders)}. To turn the skills "
            'extension on, set extensions = ["skills"] in agentkit.toml.',
        )


def _imports(path: Path) -> list[Path]:
    return [path.parent / reference for reference in file_references(_text_of(path))]


def _is_among(path: Path, others: Sequence[Path]) -> bool:
    for other in others:
        with suppress(OSError, ValueError):  # What follows an @ may name no file.
            if path.samefile(other):
                return True
    return False


def _only_imports_agents_md(path: Path) -> bool:
    """Whether a file does nothing but import AGENTS.md, for the tools that need that."""
    return _text_of(path).strip() in ("@AGENTS.md", "@./AGENTS.md", "@../AGENTS.md")


def _text_of(path: Path) -> str:
    """Empty for a folder, or a file that cannot be read. An agent that needs it says why."""
    with suppress(UsageError):
        if path.is_file():
            return read_config_text(path)
    return ""
