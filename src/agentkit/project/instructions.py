"""The project's own instructions for a model: AGENTS.md, or else CLAUDE.md, with its imports."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.project.config.layers import read_config_text
from agentkit.project.files.scope import INSTRUCTION_FILES
from agentkit.project.files.workspace import Workspace
from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet, exactly
from agentkit.spec.references import file_references, is_surely_a_path

MAX_HOPS = 4
MAX_IMPORTED_CHARACTERS = 2**20

_MAX_WARNINGS = 5


def project_instructions(
    files: FileScope, workspace: Workspace, warn: Callable[[str], None]
) -> str:
    """The first such file that the model may be sent, and then each that it imports."""
    reader = _Reader(files, workspace)
    reader.read()
    for warning in reader.warnings[:_MAX_WARNINGS]:
        warn(warning)
    if others := reader.warnings[_MAX_WARNINGS:]:
        warn(f"{len(others)} more imports of the project's instructions are left out.")
    return "\n\n".join(reader.sections)


def with_imports_read_only(files: FileScope, workspace: Workspace) -> FileScope:
    """The scope in which an imported file, like AGENTS.md itself, cannot be changed or made."""
    reader = _Reader(files, workspace)
    reader.read()
    patterns = list(files.read_only.patterns)
    for path in reader.imported:
        patterns += exactly(reader.place_in_project(path))
    return replace(files, read_only=PatternSet(patterns))


@dataclass
class _Reader:
    """Reads the instructions, nearest imports first, and each file once."""

    files: FileScope
    workspace: Workspace
    sections: list[str] = field(default_factory=list)
    imported: list[Path] = field(default_factory=list)
    """The imported files, and those that would be if they were there."""
    warnings: list[str] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)
    _room: int = MAX_IMPORTED_CHARACTERS

    def read(self) -> None:
        first = self._first_file()
        if first is None:
            return
        text = read_config_text(first)
        self.sections.append(text)
        self._seen.add(os.path.realpath(first))
        waiting = deque([(first, text, 1)])
        while waiting:
            importer, text, hops = waiting.popleft()
            for reference in file_references(text):
                path = self._locate(reference, importer)
                try:
                    content = self._import(path, reference, hops)
                except UsageError as error:
                    where = self._shown(importer)
                    self.warnings.append(f"{where}: @{reference} is not imported. {error}")
                    continue
                if content:
                    self.sections.append(f"## Imported from {self._shown(path)}\n\n{content}")
                    waiting.append((path, content, hops + 1))

    def place_in_project(self, path: Path) -> Path:
        """Where a file would be, if the config were read from the project's own folder."""
        folder = self.workspace.config_root
        if path.is_relative_to(folder):
            return self.workspace.root / path.relative_to(folder)
        return path

    def _first_file(self) -> Path | None:
        for name in INSTRUCTION_FILES:
            path = self.workspace.config_root / name
            if not path.is_file():
                continue
            if self._may_send(path):
                return path
            self.warnings.append(f"{name} is not used: it is denied, or leads out of the project.")
        return None

    def _locate(self, reference: str, importer: Path) -> Path:
        """A relative path starts beside the file that holds it."""
        if reference.startswith("~/"):
            return self.workspace.named(reference)
        return Path(os.path.normpath(importer.resolve().parent / reference))

    def _import(self, path: Path, reference: str, hops: int) -> str:
        """A file's text. Empty if it was read before, or the reference was only a word."""
        is_file = os.path.isfile(path)  # noqa: PTH113 (no error on a long name)
        if os.path.isdir(path) or not (is_file or is_surely_a_path(reference)):  # noqa: PTH112
            return ""
        try:
            real = os.path.realpath(path)
        except UnicodeEncodeError:
            raise UsageError("The locale cannot spell that name. Set LANG=C.UTF-8.") from None
        if real in self._seen:
            return ""
        self._seen.add(real)
        if hops > MAX_HOPS:
            raise UsageError(f"Imports go at most {MAX_HOPS} deep.")
        if not self._may_send(path):
            raise UsageError("It is denied, or outside the readable folders.")
        self.imported.append(path)
        if not is_file:
            raise UsageError("There is no such file.")
        text = read_config_text(path)
        if len(text) > self._room:
            raise UsageError("The imports would come to more than 1 MiB.")
        self._room -= len(text)
        return text

    def _may_send(self, path: Path) -> bool:
        """Whether the model may be sent a file, which may be a link.

        One from another folder must stay in it, and is judged by the place that it would have in
        the project.
        """
        folder = self.workspace.config_root
        if folder == self.workspace.root:
            return self.files.can_read(path)
        for place in (path, Path(os.path.realpath(path))):
            if not place.is_relative_to(folder) or self.files.is_denied(place.relative_to(folder)):
                return False
        return True

    def _shown(self, path: Path) -> str:
        return self.files.shown(self.place_in_project(path))
