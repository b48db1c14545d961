"""The paths whose changes by a command are not kept for undo."""

import os
import re
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from agentkit.spec.files import FileScope
from agentkit.toolbox.shell.small_files import read_small

_ALWAYS_IGNORED = ("node_modules", "__pycache__")
_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")

_Rules = list[tuple[str, GitIgnoreSpec]]
"""Each `.gitignore` that applies in a folder, with the folder that it is in, innermost first."""


class Ignored:
    """Goes by `.gitignore` files, and ignores venvs and caches even without one.

    It reads each file once, so make a new one after a change. A writable folder itself is never
    ignored: the user named it for the agent's work.
    """

    def __init__(self, files: FileScope) -> None:
        self._writable = set(map(str, files.writable))
        self._tops = set(map(str, files.readable))
        self._is_generated: dict[str, bool] = {}
        self._rules: dict[str, _Rules] = {}
        self._ignored_folders: dict[str, str | None] = {}

    def outermost_folder(self, folder: str) -> str | None:
        """The outermost ignored folder that this one is, or is in."""
        if folder in self._writable or not folder:
            return None
        if folder not in self._ignored_folders:
            found = self.outermost_folder(folder.rpartition("/")[0])
            if found is None and self._is_ignored_folder(folder):
                found = folder
            self._ignored_folders[folder] = found
        return self._ignored_folders[folder]

    def can_be_made_again(self, folder: str) -> bool:
        """Whether an ignored folder is one that holds nobody's work."""
        if folder not in self._is_generated:
            is_marked = any(os.path.lexists(f"{folder}/{mark}") for mark in _MARKS)
            self._is_generated[folder] = is_marked or folder.rpartition("/")[2] in _ALWAYS_IGNORED
        return self._is_generated[folder]

    def has_file(self, path: str) -> bool:
        return self._matches(path, ending="")

    def _is_ignored_folder(self, folder: str) -> bool:
        return self.can_be_made_again(folder) or self._matches(folder, ending="/")

    def _matches(self, path: str, ending: str) -> bool:
        for folder, rules in self._rules_in(path.rpartition("/")[0]):
            verdict = rules.check_file(path[len(folder) + 1 :] + ending).include
            if verdict is not None:
                return verdict
        return False

    def _rules_in(self, folder: str) -> _Rules:
        if folder not in self._rules:
            rules = []
            if folder and folder not in self._tops:
                # Rules that ignore a writable folder would ignore all that it holds.
                is_exempt = folder in self._writable and self._matches(folder, ending="/")
                if not is_exempt:
                    rules = self._rules_in(folder.rpartition("/")[0])
            if own := _read_rules(Path(f"{folder}/.gitignore")):
                rules = [(folder, own), *rules]
            self._rules[folder] = rules
        return self._rules[folder]


def _read_rules(path: Path) -> GitIgnoreSpec:
    """As git does, this skips a link and any line that is not a pattern."""
    patterns = []
    for line in read_small(path).decode("utf-8-sig", errors="surrogateescape").splitlines():
        with suppress(ValueError, re.error):
            patterns.append(GitIgnoreSpecPattern(line))
    return GitIgnoreSpec(patterns)
