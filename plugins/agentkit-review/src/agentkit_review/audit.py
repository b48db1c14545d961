"""Telling a file that a person withholds from one that a change hides."""

import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path

from agentkit_review.changes import Change, Version
from agentkit_review.config_files import CONFIG_NAME, changed_keys, denials_in, is_config_file
from agentkit_review.contents import both_sides
from agentkit_review.coverage import Coverage, Gap
from agentkit_review.git import Git
from agentkit_review.revisions import Comparison


class Audit:
    """Records which settings one comparison alters, and why each of its files is withheld.

    It withholds nothing itself. Where it is in doubt, a file counts as hidden.
    """

    def __init__(
        self,
        git: Git,
        project: Path,
        comparison: Comparison,
        denied_paths: Collection[str],
        coverage: Coverage,
    ) -> None:
        self._git = git
        self._project = project
        self._comparison = comparison
        self._coverage = coverage
        self._own_denials = set(denied_paths) - coverage.suspect_denials
        self._config_in_force = posixpath.relpath(
            posixpath.realpath(project / CONFIG_NAME), project
        )
        """The project's agentkit.toml, or the file that it links to."""

    def note_config(self, changes: Iterable[Change]) -> None:
        """Record the files of settings and instructions. This comes before `note_withheld`."""
        for change in changes:
            for path in map(self._from_project, change.paths):
                if self._holds_settings(path):
                    self._note_keys(path, change)
                elif is_config_file(path) and not _is_outside(path):
                    self._coverage.config_keys[path] = []

    def note_withheld(self, changes: Iterable[Change]) -> None:
        for change in changes:
            path = self._from_project(change.new.path)
            if self._coverage.withheld.get(path) != "hidden":
                self._coverage.withheld[path] = self._why_withheld(change)

    def _note_keys(self, path: str, change: Change) -> None:
        old, new = both_sides(self._git, change, self._comparison)
        if change.status in "RC":
            old = ""  # That text was another file's.
        self._coverage.config_keys[path] = changed_keys(old, new)
        # With no subject the config in force is the working tree's, which may be the change's.
        if path == self._config_in_force and self._coverage.subject is None:
            self._own_denials -= denials_in(new) - denials_in(old)

    def _why_withheld(self, change: Change) -> Gap:
        paths = [self._from_project(path) for path in change.paths]
        if all(map(_is_outside, paths)):
            return "outside"
        if change.new.is_link:  # A denial follows a link, and so can be aimed at any file.
            return "hidden"
        if all(map(self._holds_settings, paths)):
            return "config"
        if all(map(self._is_denied_by_name, paths)):
            return "denied"
        if change.status == "C" and self._is_empty(change.new):
            return "denied"  # Git takes an empty file for a copy of any other.
        return "hidden"

    def _holds_settings(self, path: str) -> bool:
        """Whether it is an agentkit.toml in the project, or what the project's own links to."""
        if path == self._config_in_force:
            return True
        return posixpath.basename(path) == CONFIG_NAME and not _is_outside(path)

    def _is_denied_by_name(self, path: str) -> bool:
        from pathspec import GitIgnoreSpec  # Slow to import, and most changes withhold nothing.

        lines = []
        for pattern in self._own_denials:
            line = pattern.strip().lower().rstrip("/")
            for start in ("./", f"{self._project}/".lower()):
                if line.startswith(start):
                    line = "/" + line.removeprefix(start)
            lines.append(line)
        return not _is_outside(path) and GitIgnoreSpec.from_lines(lines).match_file(path.lower())

    def _is_empty(self, version: Version) -> bool:
        return version.blob == self._git.run("hash-object", "--stdin").strip()

    def _from_project(self, path: str) -> str:
        return posixpath.relpath(self._git.root / path, self._project)


def _is_outside(path: str) -> bool:
    return path == ".." or path.startswith("../")
