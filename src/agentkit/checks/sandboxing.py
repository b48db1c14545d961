"""What Bash's sandbox would show and hide, and whether there can be one."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from agentkit.errors import RefusedError
from agentkit.project.files.workspace import nearest_with
from agentkit.project.setup import Setup
from agentkit.spec.agent import Finding
from agentkit.toolbox.shell.sandbox import Sandbox
from agentkit.toolbox.shell.tree import WatchedTree

_NAMES_SHOWN = 5


def sandbox_findings(setup: Setup) -> Iterator[Finding]:
    """Lay a sandbox out as a command would, and report on it."""
    with closing(Sandbox(setup)) as sandbox, closing(WatchedTree(setup.files)) as tree:
        if why := sandbox.why_unusable():
            yield Finding("error", f"Bash will be refused, because it has no sandbox: {why}")
            return
        tree.watch(sandbox.folders_to_survey())
        with tree.looking() as changes:
            sandbox.survey.update(changes)
        broken_venvs = sandbox.open_interpreters()
        sandbox.lay_out()
        try:
            sandbox.argv("true", None)
        except RefusedError as refusal:
            yield Finding("error", str(refusal))
        yield from _about_programs(sandbox, setup, broken_venvs)
        yield from _about_git(sandbox, setup)


def _about_programs(sandbox: Sandbox, setup: Setup, broken_venvs: list[Path]) -> Iterator[Finding]:
    if opened := sandbox.programs.opened:
        yield Finding("ok", f"Bash can also read these programs: {_by_folder(opened)}.")
    for entry in dict.fromkeys(setup.workspace.env.get("PATH", "").split(os.pathsep)):
        real = Path(os.path.realpath(entry))
        if entry.startswith("/") and os.access(real, os.X_OK) and not sandbox.layout.shows(real):
            yield _hidden(f"{entry} is on the PATH", real, setup)
    for venv in broken_venvs:
        real = Path(os.path.realpath(venv / "bin/python"))
        if not sandbox.layout.shows(real):
            yield _hidden(f"The Python of {setup.files.shown(venv)} is {real}", real, setup)
    for folder in setup.settings.sandbox_readable:
        real = setup.workspace.resolve(folder)
        if setup.files.is_denied(real):
            yield Finding("warning", f"sandbox_readable: {folder} is a denied path, and stays so.")
        elif setup.files.home.is_relative_to(real):
            yield Finding("warning", f"sandbox_readable: {folder} opens all of your home to Bash.")
        elif not real.exists():
            yield Finding("warning", f"sandbox_readable: {folder} does not exist.")


def _hidden(subject: str, path: Path, setup: Setup) -> Finding:
    advice = "To open it, list its folder in sandbox_readable."
    if setup.files.is_denied(path):
        advice = "It is a denied path."
    return Finding("warning", f"{subject}, but is hidden from Bash. {advice}")


def _by_folder(paths: list[Path]) -> str:
    """Such as `/a/{bin,lib}, /b`."""
    names: dict[Path, list[str]] = {}
    for path in paths:
        names.setdefault(path.parent, []).append(path.name)
    shown = []
    for folder, inside in names.items():
        joined = ",".join(inside)
        shown.append(str(folder / (f"{{{joined}}}" if len(inside) > 1 else joined)))
    return ", ".join(shown)


def _about_git(sandbox: Sandbox, setup: Setup) -> Iterator[Finding]:
    files = setup.files
    repositories = sandbox.repositories
    for dot_git, problem in repositories.problems.items():
        yield Finding("warning", f"{files.shown(dot_git)} is hidden from Bash, since {problem}.")
    for dot_git, view in repositories.views.items():
        name = files.shown(dot_git)
        if view.is_cut:
            yield Finding("warning", f"{name} is so large that Bash sees only its current commit.")
        if view.denied_names:
            names = sorted(view.denied_names)
            listed = ", ".join(names[:_NAMES_SHOWN])
            if len(names) > _NAMES_SHOWN:
                listed += f" and {len(names) - _NAMES_SHOWN} more"
            yield Finding("ok", f"In Bash, {name} has placeholders for denied files: {listed}.")
    root = nearest_with(".git", files.project)
    if root and not sandbox.layout.shows(root / ".git"):
        yield Finding(
            "warning",
            f"git will find no repository in Bash, since its root is above the project. "
            f"To open all of it, list {root} in sandbox_readable.",
        )
