"""Agents written as one markdown file: front matter over a prompt."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from agentkit.errors import UsageError
from agentkit.spec.agent import AgentSpec, Finding
from agentkit.spec.frontmatter import Document, read_document

_DEFAULT_TOOLS = ("Read", "Grep", "Glob")
_UNUSED_KEYS = (
    "effort",
    "hooks",
    "initialPrompt",
    "isolation",
    "maxTurns",
    "mcpServers",
    "memory",
    "permissionMode",
    "skills",
)
# A name, and perhaps something in parentheses after it.
_TOOL_NAME = re.compile(r"[^\s,()\[\]]+(?:\([^)]*\))?")


class MarkdownAgent(AgentSpec):
    """Such files are shared between hosts, so a tool that is not here is only a warning."""

    _warnings: ClassVar[tuple[str, ...]] = ()

    def system_prompt(self) -> str:
        return str(self.prompt)  # There is no config, so `{{braces}}` are the author's own text.

    def check(self) -> Iterator[Finding]:
        for warning in self._warnings:
            yield Finding("warning", warning)


def load_markdown_agent(path: Path) -> type[MarkdownAgent]:
    """Build an agent's class from a markdown file."""
    document = read_document(path)
    if not document.body:
        raise UsageError(f"{path} has no prompt. Write one below the front matter.")
    members: dict[str, Any] = {
        "__doc__": str(document.get("description") or ""),
        "_source": path,
        "_warnings": (*document.warnings, *_unused_keys(path, document)),
        "name": str(document.get("name") or path.stem).strip(),
        "prompt": document.body,
        "builtin_tools": parse_tool_list(document.get("tools")) or _DEFAULT_TOOLS,
        "disallowed_tools": parse_tool_list(document.get("disallowedTools")),
    }
    if document.get("model") not in (None, "", "inherit"):
        members["model"] = str(document.get("model"))
    return type("MarkdownAgent", (MarkdownAgent,), members)


def _unused_keys(path: Path, document: Document) -> Iterator[str]:
    if keys := [key for key in _UNUSED_KEYS if document.get(key)]:
        yield f"{path}: not honoured in an agent that runs on its own: {', '.join(keys)}."


def parse_tool_list(listed: object) -> tuple[str, ...]:
    """Tool names from a YAML list or one line. `Bash(git diff:*)` stays in one piece."""
    text = ",".join(map(str, listed)) if isinstance(listed, list) else str(listed or "")
    return tuple(_TOOL_NAME.findall(text))
