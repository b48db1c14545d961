"""Loading the skills, commands and subagents of plugins, and accounting for every file.

Real files often break the format's rules. They still load, and `check` names the fault.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentkit import FileScope, UsageError
from agentkit.extending import Document, PluginFolder, plugin_folders, read_document
from agentkit.extensions.skills.layout import Finder, is_skill_file, unused_parts
from agentkit.extensions.skills.omissions import Omissions
from agentkit.extensions.skills.skill import Skill, one_word
from agentkit.extensions.skills.subagents import SubagentFile

_KINDS = ("skills", "commands", "agents")
_SIGNS_OF_A_PLUGIN = (*_KINDS, ".claude-plugin", ".mcp.json")
_FRONT_MATTER_KEYS = {"argumentHint": "argument-hint", "allowedTools": "allowed-tools"}


class SkillCatalog:
    """The skills and subagents found so far, by full name, and what became of the other files."""

    def __init__(self, files: FileScope) -> None:
        self.skills: dict[str, Skill] = {}
        self.subagents: dict[str, SubagentFile] = {}
        self.omissions = Omissions()
        self.passed_over: list[str] = []
        """The files that nobody would miss, each with why."""
        self._files = files
        self._finder = Finder(files, self.omissions)
        self._met: set[Path] = set()

    def add_root(self, root: Path, name: str | None = None) -> None:
        """Load a plugin, or each local plugin of a marketplace. `name` replaces its own."""
        if not root.is_dir():
            self._fail(f"plugin_roots: {root} is not a folder.")
            return
        plugins = plugin_folders(root, self._files.can_read, self._fail)
        for plugin in plugins:
            self._add_plugin(replace(plugin, name=one_word(name or plugin.name)))
        for plugin in plugins:
            self._note_unlisted(plugin)
        has_other_parts = any(any(unused_parts(plugin)) for plugin in plugins)
        is_plugin = any(os.path.lexists(root / name) for name in _SIGNS_OF_A_PLUGIN)
        if not (is_plugin or self._finder.skill_file(root) or has_other_parts):
            self._fail(f"plugin_roots: {root} has no skills/, commands/, agents/ or SKILL.md.")

    def add_project_folder(self, folder: Path, project: Path) -> None:
        """Load one of the project's own folders of skills, commands or agents."""
        plugin = PluginFolder("project", project, {})
        if folder.name == "commands":
            self._add_commands(plugin, folder)
        elif folder.name == "agents":
            for path in self._finder.markdown_files(folder):
                self._add_subagent(plugin, path, ())
        else:
            for path in self._finder.skill_files(folder):
                if path.parent.parent == folder:
                    self._add_skill(plugin, path)
                else:
                    self._omit("A project's skill must be at skills/NAME/SKILL.md", path)
            self._note_loose_files(folder)

    def _add_plugin(self, plugin: PluginFolder) -> None:
        self._add_plugin_skills(plugin)
        for declared in _declared_or_usual(plugin, "commands"):
            if isinstance(declared, dict):
                self._add_command_table(plugin, declared)
            elif path := self._locate(plugin, "commands", declared):
                self._add_commands(plugin, path)
        for declared in _declared_or_usual(plugin, "agents"):
            if path := self._locate(plugin, "agents", declared):
                for file, folders in self._markdown_at(path):
                    self._add_subagent(plugin, file, folders)
        for part in unused_parts(plugin):
            self.omissions.add(part, plugin.name)

    def _add_plugin_skills(self, plugin: PluginFolder) -> None:
        places = []
        for declared in plugin.declared("skills"):
            if path := self._locate(plugin, "skills", declared):
                places.append(path)
        # The entries of a marketplace may share its folder, each listing its own skills.
        if not (places and plugin.root == plugin.marketplace):
            places.insert(0, plugin.root / "skills")
            if own := self._finder.skill_file(plugin.root):
                self._add_skill(plugin, own)
        for place in places:
            for path in self._skills_at(place, plugin):
                self._add_skill(plugin, path)
        self._note_loose_files(plugin.root / "skills")

    def _skills_at(self, place: Path, plugin: PluginFolder) -> list[Path]:
        """A place is a skill's file, its folder, or a folder of such folders."""
        if place.is_file():
            return [place]
        own = self._finder.skill_file(place)
        if own and place not in (plugin.root, plugin.root / "skills"):
            return [own]
        if own and place == plugin.root:
            return [own, *self._finder.skill_files(place / "skills")]
        return list(self._finder.skill_files(place))

    def _add_skill(self, plugin: PluginFolder, path: Path) -> None:
        document = self._read(path)
        if document is None:
            return
        name = path.parent.name if is_skill_file(path) else path.stem
        skill = Skill(plugin, one_word(name), path, document)
        if path.parent in (plugin.root, plugin.root / "skills"):  # The folder is not the skill's.
            skill = replace(skill, name=skill.declared_name)
        self._keep(skill, self.skills)

    def _add_commands(self, plugin: PluginFolder, place: Path) -> None:
        for path, folders in self._markdown_at(place):
            words = folders if folders and is_skill_file(path) else (*folders, one_word(path.stem))
            if document := self._read(path):
                command = Skill(plugin, ":".join(words), path, document, is_command=True)
                self._keep(command, self.skills)

    def _add_command_table(self, plugin: PluginFolder, table: Mapping[str, Any]) -> None:
        """Load commands that the manifest names, each with a `source` file or its `content`."""
        for name, entry in table.items():
            if not isinstance(entry, dict) or ("source" in entry) == ("content" in entry):
                self._fail(f"The plugin '{plugin.name}': /{name} needs a source or a content.")
                continue
            path: Path | None = plugin.root / ".claude-plugin/plugin.json"
            document: Document | None = Document({}, str(entry.get("content")))
            if "source" in entry:
                path = self._locate(plugin, "commands", entry["source"])
                document = self._read(path, again=True) if path else None
            if path and document:
                self._met.add(path)
                document = replace(document, fields=_overridden(document.fields, entry))
                command = Skill(plugin, one_word(name), path, document, is_command=True)
                self._keep(command, self.skills)

    def _add_subagent(self, plugin: PluginFolder, path: Path, folders: tuple[str, ...]) -> None:
        document = self._read(path)
        if document is None:
            return
        if not document.body:
            self._omit("A subagent needs a prompt below its front matter", path)
            return
        name = one_word(str(document.get("name") or path.stem))
        self._keep(SubagentFile(plugin, name, path, document, folders), self.subagents)

    def _markdown_at(self, place: Path) -> Iterator[tuple[Path, tuple[str, ...]]]:
        """A file, or each markdown file in a folder, with the subfolders that lead to it."""
        if not place.is_dir():
            yield place, ()
        for path in self._finder.markdown_files(place):
            yield path, tuple(map(one_word, path.relative_to(place).parts[:-1]))

    def _locate(self, plugin: PluginFolder, key: str, declared: object) -> Path | None:
        if isinstance(declared, Path):
            return declared
        try:
            return plugin.locate(declared)
        except UsageError as error:
            self._fail(f"The plugin '{plugin.name}', {key}: {error}")
            return None

    def _read(self, path: Path, *, again: bool = False) -> Document | None:
        """None for a file that was met before, is only a README, or cannot be read."""
        if path in self._met and not again:
            return None
        self._met.add(path)
        try:
            if not self._files.can_read(path):
                raise UsageError(f"{path} is denied, or leads outside the readable folders.")
            if not path.is_file():
                raise UsageError(f"{path} is not a file.")
            document = read_document(path)
        except UsageError as error:
            self._fail(str(error))
            return None
        if not (document.fields or document.body):
            self._omit("A file is empty", path)
            return None
        if path.name == "README.md" and not document.fields:
            self.passed_over.append(f"{self._files.shown(path)} (a README)")
            return None
        return document

    def _keep(self, found: Skill | SubagentFile, kept: dict[str, Any]) -> None:
        if not found.name:
            self._omit("A name needs a letter or a digit", found.path)
            return
        first = kept.setdefault(found.full_name, found)
        if first is found:
            return
        used = self._files.shown(first.path)
        if os.path.realpath(first.path) == os.path.realpath(found.path):
            self.passed_over.append(f"{self._files.shown(found.path)} (the same file as {used})")
        else:
            self._fail(f"{found.path} is not loaded, since {used} is also {found.full_name}.")

    def _note_unlisted(self, plugin: PluginFolder) -> None:
        """Name the files that a manifest's own lists have replaced, or that are misplaced."""
        for kind in (*_KINDS, "hooks"):
            misplaced = plugin.root / ".claude-plugin" / kind
            if misplaced.is_dir() and not any(misplaced in path.parents for path in self._met):
                self._omit("A plugin's folders belong beside .claude-plugin, not in it", misplaced)
        for kind in _KINDS:
            if kind not in plugin.manifest:
                continue
            find = self._finder.skill_files if kind == "skills" else self._finder.markdown_files
            for path in find(plugin.root / kind):
                if path not in self._met and path.name != "README.md":
                    self._omit(f"The manifest lists its {kind}, and not these", path)

    def _note_loose_files(self, folder: Path) -> None:
        for path in self._finder.loose_files(folder):
            if path not in self._met and path.name != "README.md":
                self._omit("A skill needs a folder of its own, with a SKILL.md", path)

    def _omit(self, reason: str, path: Path) -> None:
        self._met.add(path)
        self.omissions.add(reason, self._files.shown(path))

    def _fail(self, sentence: str) -> None:
        self.omissions.failures.append(sentence)


def _declared_or_usual(plugin: PluginFolder, kind: str) -> list[Any]:
    """The manifest's list, which replaces the usual folder."""
    if plugin.manifest.get(kind) is not None:
        return plugin.declared(kind)
    usual = plugin.root / kind
    return [usual] if usual.is_dir() else []


def _overridden(fields: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    """A command's front matter, under what the manifest says of it."""
    merged = dict(fields)
    for key, value in entry.items():
        merged[_FRONT_MATTER_KEYS.get(key, key)] = value
    return merged
