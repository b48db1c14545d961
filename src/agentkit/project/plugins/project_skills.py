"""The skills, commands and subagents that other tools keep in a project, by name alone."""

from pathlib import Path

from agentkit.project.files.workspace import Workspace

_SKILL_DIRS = (".agents/skills", ".claude/skills")
_COMMAND_DIR = ".claude/commands"
_PROMPT_DIRS = (_COMMAND_DIR, ".claude/agents")


def project_skills(workspace: Workspace) -> dict[str, list[str]]:
    """The names of the skills, commands and subagents that other tools keep in the project.

    They are listed by folder, which is also the key under which trust records them.
    """
    found = {}
    for name in _SKILL_DIRS:
        found[name] = _skill_names(workspace.config_root / name)
    for name in _PROMPT_DIRS:
        found[name] = _markdown_names(workspace.config_root / name)
    return {folder: names for folder, names in found.items() if names}


def folder_of_command(command: str, workspace: Workspace) -> str | None:
    """The project's folder that holds the command or skill of this name, if one does."""
    wanted = command.removeprefix("project:")
    found = project_skills(workspace)
    for folder in (*_SKILL_DIRS, _COMMAND_DIR):
        for name in found.get(folder, ()):
            if name.removesuffix(".md").replace("/", ":") == wanted:
                return folder
    return None


def _skill_names(folder: Path) -> list[str]:
    """Trust records hold the usual layout's names. Other files count only where it has none."""
    names = set()
    for path in folder.glob("*/*"):
        if path.name.lower() == "skill.md":  # The loader takes it in any letter case.
            names.add(path.parent.name)
    return sorted(names) or _markdown_names(folder)


def _markdown_names(folder: Path) -> list[str]:
    """The markdown files at any depth, and the links, each of which may lead to more."""
    names = []
    for path in folder.rglob("*"):
        if path.suffix.lower() == ".md" or path.is_symlink():
            names.append(path.relative_to(folder).as_posix())
    return sorted(names)
