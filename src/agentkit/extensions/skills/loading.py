"""Finding skills, commands and subagents in plugin roots. Real files break the format, and load."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentkit import FileScope, Subagent, UsageError
from agentkit.extending import Document, parse_tool_list, read_document

MAX_DESCRIPTION = 1024


@dataclass(frozen=True)
class Skill:
    plugin: str
    name: str
    path: Path
    root: Path
    document: Document

    @property
    def full_name(self) -> str:
        return f"{self.plugin}:{self.name}"

    @property
    def description(self) -> str:
        text = self.document.fields.get("description") or self.document.body.partition("\n")[0]
        return " ".join(str(text).lstrip("# ").split())[:MAX_DESCRIPTION]

    def says(self, key: str, value: bool) -> bool:
        return str(self.document.fields.get(key)).lower() == str(value).lower()


@dataclass
class Shelf:
    files: FileScope
    skills: list[Skill] = field(default_factory=list)
    subagents: list[tuple[str, Subagent]] = field(default_factory=list)
    """Each with its plugin's name."""
    warnings: list[str] = field(default_factory=list)

    def add_root(self, root: Path, plugin: str | None = None) -> None:
        if not root.is_dir():
            self.warnings.append(f"plugin_roots: {root} is not a folder.")
            return
        plugin = _word(plugin or self._named_in_manifest(root) or root.name)
        self.add_skills(root / "skills", plugin, root)
        for path, document in self._documents(root.glob("commands/*.md")):
            self.skills.append(Skill(plugin, _word(path.stem), path, root, document))
        for path, document in self._documents(root.glob("agents/*.md")):
            self.subagents.append((plugin, _subagent(path, document)))

    def add_skills(self, folder: Path, plugin: str, root: Path) -> None:
        found = (p for p in folder.glob("*/*") if p.name.lower() == "skill.md")
        for path, document in self._documents(found):
            self.skills.append(Skill(plugin, _word(path.parent.name), path, root, document))
            self.warnings += _breaches(path, document)

    def _documents(self, paths: Iterator[Path]) -> Iterator[tuple[Path, Document]]:
        for path in sorted(paths):
            try:
                if not self.files.can_read(path):
                    raise UsageError(f"{path} is denied, or leads outside the readable folders.")
                document = read_document(path)
            except UsageError as error:
                self.warnings.append(str(error))
            else:
                self.warnings += document.warnings
                yield path, document

    def _named_in_manifest(self, root: Path) -> str | None:
        path = root / ".claude-plugin/plugin.json"
        try:
            return str(json.loads(path.read_bytes())["name"]) if self.files.can_read(path) else None
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            self.warnings.append(f'{path} should be a JSON object with a "name".')
            return None


def _subagent(path: Path, document: Document) -> Subagent:
    fields = document.fields
    barred = [name.partition("(")[0] for name in parse_tool_list(fields.get("disallowedTools"))]
    tools = parse_tool_list(fields.get("tools")) or ("Read", "Grep", "Glob")
    return Subagent(
        _word(str(fields.get("name") or path.stem)),
        description=str(fields.get("description") or path.stem),
        prompt=document.body,
        tools=[name for name in tools if name not in barred],
        model=str(fields["model"]) if fields.get("model") else None,
    )


def _breaches(path: Path, document: Document) -> Iterator[str]:
    name, description = document.fields.get("name"), str(document.fields.get("description") or "")
    if name != path.parent.name or not re.fullmatch(
        r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*", str(name)
    ):
        yield (
            f"{path}:{document.line_of('name')}: name should be its folder's, "
            "in up to 64 lowercase letters, digits and single hyphens."
        )
    if not 0 < len(description) <= MAX_DESCRIPTION:
        line = document.line_of("description")
        yield f"{path}:{line}: description should have 1 to 1024 characters."


def _word(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")
