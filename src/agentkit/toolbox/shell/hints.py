"""Telling the model when a command failed on something that the sandbox keeps from it."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from agentkit.toolbox.shell.folders import is_inside
from agentkit.toolbox.shell.mounts import HOME, Layout

_MAX_HINTS = 4
_LAST_CHARACTERS = 20_000
_MISSING = re.compile(r"(?i)no such file|not found|does not exist|bad interpreter|ENOENT")
_REFUSED = re.compile(r"(?i)permission denied|EACCES|resource busy")
_READ_ONLY = re.compile(r"(?i)read-only file system|EROFS")
_GIT_WRITES = re.compile(r"(\.git\b|/run/git-).*Read-only|cannot lock ref|not lock config")
_OFFLINE = re.compile(r"(?i)not resolve|name resolution|network is unreachable|EAI_AGAIN|dns error")
_QUOTED_OR_WORD = re.compile(r"""['"‘`]([^'"’`\n]+)['"’`]|([^\s'"‘’`:,()]+)""")  # noqa: RUF001


def hints_on(output: str, layout: Layout, git_problems: Mapping[Path, str]) -> list[str]:
    """What was hidden, and which setting opens it. None tells whether a hidden path exists."""
    hints = dict.fromkeys(_hints(output[-_LAST_CHARACTERS:], layout, git_problems))
    return [f"Sandbox: {hint}" for hint in islice(hints, _MAX_HINTS)]


def _hints(output: str, layout: Layout, git_problems: Mapping[Path, str]) -> Iterator[str]:
    for line in output.splitlines():
        if re.search("not a git repository|invalid gitfile|error opening.*\\.git", line):
            yield from _about_git(layout, git_problems)
        elif _OFFLINE.search(line):
            yield "the network is closed, but for the domains in sandbox_domains."
        elif "offline mode" in line:
            yield "a package cache in the home folder shows once sandbox_readable lists it."
        elif _GIT_WRITES.search(line):
            yield "git can read a repository here, but never change it."
        elif _READ_ONLY.search(line):
            yield (
                "only the folders in writable_dirs can be written, and never the agent's own "
                "instructions, or the environment that agentkit runs from."
            )
        elif _MISSING.search(line) or _REFUSED.search(line):
            yield from _about_paths(line, layout)


def _about_git(layout: Layout, git_problems: Mapping[Path, str]) -> Iterator[str]:
    files = layout.files
    for dot_git, problem in git_problems.items():
        yield f"{files.shown(dot_git)} is hidden, since {problem}."
    if not (git_problems or layout.views):
        yield "a repository whose root is above the project shows once sandbox_readable lists it."


def _about_paths(line: str, layout: Layout) -> Iterator[str]:
    files = layout.files
    for quoted, word in _QUOTED_OR_WORD.findall(line.replace(str(files.project), ".")):
        named = (quoted or word).replace(str(HOME), str(files.home))
        if "\0" in named or len(named) > 1000:
            continue
        path = Path(os.path.normpath(files.project / named))
        if files.is_denied(path):
            yield f"{files.shown(path)} is a denied path, closed to every tool."
            continue
        if is_inside(path, files.readable):
            path = _first_step_outside(path, layout)
        if not layout.shows(path):
            yield f"{path} is outside it. The person can list its folder in sandbox_readable."


def _first_step_outside(path: Path, layout: Layout) -> Path:
    """Where a link leads, as far as the sandbox itself would tell."""
    for _link in range(8):
        if not (layout.shows(path) and os.path.islink(path)):  # noqa: PTH114 (it never raises)
            break
        path = Path(os.path.normpath(path.parent / path.readlink()))
    return path
