"""Where a plugin keeps its files."""

import os
from collections.abc import Iterator
from pathlib import Path

from agentkit import FileScope
from agentkit.extending import PluginFolder
from agentkit.extensions.skills.omissions import Omissions

MAX_DEPTH = 8

# For each part of a plugin that is never used: its manifest key, its usual place, and its name.
_UNUSED_PARTS = (
    ("hooks", "hooks/hooks.json", "hooks are never run"),
    ("lspServers", ".lsp.json", "language servers are not started"),
    ("outputStyles", "output-styles", "output styles are not used"),
    ("workflows", "workflows", "workflows are not run"),
    ("monitors", "monitors/monitors.json", "monitors are not run"),
    ("themes", "themes", "themes are not used"),
    ("settings", "settings.json", "settings are not applied"),
    ("channels", None, "channels are not opened"),
    ("dependencies", None, "dependencies are not fetched: list them in plugin_roots"),
    (None, "bin", "bin folder is not put on the PATH"),
)


def unused_parts(plugin: PluginFolder) -> Iterator[str]:
    """What a plugin holds beside skills, commands, subagents and MCP servers."""
    declared = dict(plugin.manifest)
    if isinstance(declared.get("experimental"), dict):
        declared.update(declared["experimental"])
    for key, place, outcome in _UNUSED_PARTS:
        if (key and declared.get(key)) or (place and os.path.lexists(plugin.root / place)):
            yield f"A plugin's {outcome}"


class Finder:
    """Lists files in nested folders. It follows links, within the file scope."""

    def __init__(self, files: FileScope, omissions: Omissions) -> None:
        self._files = files
        self._omissions = omissions

    def skill_file(self, folder: Path) -> Path | None:
        """A folder's own SKILL.md, in any letter case."""
        return _skill_file_among(self._entries(folder))

    def skill_files(self, folder: Path) -> Iterator[Path]:
        """Each SKILL.md in a folder's subfolders. What lies below one belongs to that skill."""
        for entries in self._walk(folder, 0, set()):
            if found := _skill_file_among(entries):
                yield found

    def markdown_files(self, folder: Path) -> Iterator[Path]:
        """Each markdown file at any depth. In a skill's folder, that is only its SKILL.md."""
        for entries in self._walk(folder, 0, set()):
            found = _skill_file_among(entries)
            if found and found.parent != folder:
                yield found
            else:
                yield from filter(_is_markdown, entries)

    def loose_files(self, folder: Path) -> list[Path]:
        """The markdown files directly in a folder."""
        return list(filter(_is_markdown, self._entries(folder)))

    def _walk(self, folder: Path, depth: int, seen: set[str]) -> Iterator[list[Path]]:
        """The entries of a folder, and then of each below it."""
        real = os.path.realpath(folder)
        if real in seen:
            return
        seen.add(real)
        if depth > MAX_DEPTH:
            reason = f"Folders are searched {MAX_DEPTH} deep"
            self._omissions.add(reason, self._files.shown(folder))
            return
        entries = self._entries(folder)
        yield entries
        if depth > 0 and _skill_file_among(entries):
            return
        for entry in entries:
            if os.path.isdir(entry):  # noqa: PTH112
                yield from self._walk(entry, depth + 1, seen)
            elif not os.path.exists(entry) and not _is_markdown(entry):  # noqa: PTH110
                self._omissions.add("A link leads nowhere", self._files.shown(entry))

    def _entries(self, folder: Path) -> list[Path]:
        if not os.path.isdir(folder):  # noqa: PTH112
            return []
        if not self._files.can_read(folder):
            self._fail(f"{folder} is denied, or leads outside the readable folders.")
            return []
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            self._fail(f"Cannot read {folder}: {error.strerror}.")
            return []
        return [entry for entry in entries if not _is_clutter(entry.name)]

    def _fail(self, sentence: str) -> None:
        self._omissions.failures.append(sentence)


def is_skill_file(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def _skill_file_among(entries: list[Path]) -> Path | None:
    return next(filter(is_skill_file, entries), None)


def _is_markdown(path: Path) -> bool:
    return path.suffix.lower() == ".md" and not os.path.isdir(path)  # noqa: PTH112


def _is_clutter(name: str) -> bool:
    """Whether it is a tool's own, such as the `._name.md` that macOS puts in an archive."""
    return name.startswith("._") or name in (".git", "node_modules", "__MACOSX")
