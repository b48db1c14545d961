"""Finding skills, commands and subagents in plugin roots.

Real files often break the format's rules. They still load, with a warning.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentkit import FileScope, Subagent, UsageError
from agentkit.extending import Document, parse_tool_list, read_document

MAX_DESCRIPTION = 1024

_VALID_NAME = r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*"


@dataclass(frozen=True)
class Skill:
    """A skill or a command: a markdown prompt that the model or the user can invoke."""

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
        """The declared description, or else the body's first line."""
        text = self.document.fields.get("description") or self.document.body.partition("\n")[0]
        return " ".join(str(text).lstrip("# ").split())[:MAX_DESCRIPTION]

    @property
    def is_user_invocable(self) -> bool:
        return self._flag("user-invocable") != "false"

    @property
    def is_model_invocable(self) -> bool:
        return self._flag("disable-model-invocation") != "true"

    def _flag(self, key: str) -> str:
        """A field as lowercase text, so that a boolean counts whether or not it is quoted."""
        return str(self.document.fields.get(key)).lower()


@dataclass
class SkillCatalog:
    """The skills and subagents found so far, and warnings about their files."""

    files: FileScope
    skills: list[Skill] = field(default_factory=list)
    subagents: list[tuple[str, Subagent]] = field(default_factory=list)
    """Each with its plugin's name."""
    warnings: list[str] = field(default_factory=list)

    def add_root(self, root: Path, plugin: str | None = None) -> None:
        """Load the `skills/`, `commands/` and `agents/` of a plugin root."""
        if not root.is_dir():
            self.warnings.append(f"plugin_roots: {root} is not a folder.")
            return
        plugin = _sanitize(plugin or self._name_in_manifest(root) or root.name)
        self.add_skills(root / "skills", plugin, root)
        for path, document in self._read_documents(root.glob("commands/*.md")):
            self.skills.append(Skill(plugin, _sanitize(path.stem), path, root, document))
        for path, document in self._read_documents(root.glob("agents/*.md")):
            self.subagents.append((plugin, _parse_subagent(path, document)))

    def add_skills(self, folder: Path, plugin: str, root: Path) -> None:
        """Load the SKILL.md of each subfolder."""
        paths = (path for path in folder.glob("*/*") if path.name.lower() == "skill.md")
        for path, document in self._read_documents(paths):
            self.skills.append(Skill(plugin, _sanitize(path.parent.name), path, root, document))
            self.warnings += _format_warnings(path, document)

    def _read_documents(self, paths: Iterator[Path]) -> Iterator[tuple[Path, Document]]:
        """Read each file. One that is denied or unreadable becomes a warning."""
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

    def _name_in_manifest(self, root: Path) -> str | None:
        path = root / ".claude-plugin/plugin.json"
        try:
            if not self.files.can_read(path):
                return None
            manifest = json.loads(path.read_bytes())
            return str(manifest["name"])
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, TypeError):
            self.warnings.append(f'{path} should be a JSON object with a "name".')
            return None


def _parse_subagent(path: Path, document: Document) -> Subagent:
    fields = document.fields
    disallowed = [rule.partition("(")[0] for rule in parse_tool_list(fields.get("disallowedTools"))]
    tools = parse_tool_list(fields.get("tools")) or ("Read", "Grep", "Glob")
    return Subagent(
        _sanitize(str(fields.get("name") or path.stem)),
        description=str(fields.get("description") or path.stem),
        prompt=document.body,
        tools=[name for name in tools if name not in disallowed],
        model=str(fields["model"]) if fields.get("model") else None,
    )


def _format_warnings(path: Path, document: Document) -> Iterator[str]:
    """Where a skill's front matter breaks the format's rules."""
    name = document.fields.get("name")
    if name != path.parent.name or not re.fullmatch(_VALID_NAME, str(name)):
        yield (
            f"{path}:{document.line_of('name')}: name should be its folder's, "
            "in up to 64 lowercase letters, digits and single hyphens."
        )
    description = str(document.fields.get("description") or "")
    if not 0 < len(description) <= MAX_DESCRIPTION:
        line = document.line_of("description")
        yield f"{path}:{line}: description should have 1 to 1024 characters."


def _sanitize(name: str) -> str:
    """Make a name into one word, which can be typed as a slash command."""
    return re.sub(r"[^\w-]+", "-", name).strip("-")
