"""A subagent's file, and what its front matter says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentkit import Subagent
from agentkit.extending import Document, PluginFolder, parse_tool_list
from agentkit.extensions.skills.spelling import misspelt_keys

# Each key that is not honoured, with what happens instead.
_UNUSED_KEYS = {
    "permissionMode": "the run's mode applies",
    "allowed-tools": "list its tools under `tools`",
    "mcpServers": "declare servers for the whole run",
    "hooks": "hooks are never run",
    "memory": "it keeps nothing between runs",
    "effort": "the run's effort is used",
    "isolation": "it works in the project itself",
    "background": "the agent waits for it",
    "autoCompactWindow": "the usual window is used",
}
_KEYS = (
    *("name", "description", "tools", "disallowedTools", "model", "maxTurns", "skills", "color"),
    *_UNUSED_KEYS,
)
_USUAL_VALUES = ("default", "inherit")
_OUR_TOOL_NAMES = {"Skill": "skill", "Task": "Agent", "AskUserQuestion": "ask_human"}
_MAX_TURNS = r"[1-9][0-9]{0,5}"


@dataclass(frozen=True)
class SubagentFile:
    """A markdown file that defines a subagent."""

    plugin: PluginFolder
    name: str
    path: Path
    document: Document
    folders: tuple[str, ...] = ()
    """The subfolders that it is in, which are part of its full name."""

    @property
    def full_name(self) -> str:
        return ":".join((self.plugin.name, *self.folders, self.name))

    @property
    def skills(self) -> tuple[str, ...]:
        """The names of the skills that it starts with."""
        return parse_tool_list(self.document.get("skills"))

    def as_subagent(self, name: str, prompt: str) -> Subagent:
        listed = self.document.get("tools")
        tools = [_our_name(tool) for tool in parse_tool_list(listed)]
        # A rule for part of a tool, as in `Bash(git push *)`, takes all of it away.
        rules = parse_tool_list(self.document.get("disallowedTools"))
        model = self.document.get("model")
        return Subagent(
            name,
            description=str(self.document.get("description") or self.path.stem),
            prompt=prompt,
            tools=[tool for tool in tools if tool != "*"],
            inherits_tools=listed in (None, "") or "*" in tools,
            disallowed_tools=[_our_name(rule.partition("(")[0]) for rule in rules],
            model=str(model) if model else None,
            max_turns=self._max_turns() or Subagent.max_turns,
        )

    def unused(self) -> Iterator[str]:
        """What its front matter asks for in vain."""
        for key, outcome in _UNUSED_KEYS.items():
            value = self.document.get(key)
            if value and value not in _USUAL_VALUES:
                yield f"A subagent's `{key}` is not honoured: {outcome}"
        if self.document.get("maxTurns") is not None and self._max_turns() is None:
            yield "A subagent's `maxTurns` is not honoured unless it is from 1 to 999999"

    def style_faults(self) -> Iterator[str]:
        yield from misspelt_keys(self.path, self.document, _KEYS)
        for key in ("name", "description"):
            if not self.document.get(key):
                yield f"{self.path}:1: a subagent's front matter should have a {key}."

    def _max_turns(self) -> int | None:
        text = str(self.document.get("maxTurns"))
        return int(text) if re.fullmatch(_MAX_TURNS, text) else None


def _our_name(tool: str) -> str:
    """A tool's name here. `mcp__SERVER` stands for all of that server's."""
    if tool.startswith("mcp__") and tool.count("__") == 1 and not tool.endswith("*"):
        return f"{tool}__*"
    return _OUR_TOOL_NAMES.get(tool, tool)
