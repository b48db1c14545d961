"""A tool, whoever offers it."""

import json
from collections.abc import Awaitable, Callable, Container, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agentkit.asking import Answer, Question
from agentkit.gates.policy import is_named, short_name
from agentkit.i18n import Phrase, _
from agentkit.spec.tools import Effect, Output, Wording

Arguments = Mapping[str, Any]

_LINE_LENGTH = 120


@dataclass(frozen=True)
class Tool:
    """A tool of a session: the engine's, a `@tool` method, an MCP server's, or Bash."""

    name: str
    """In full, as the model sees it."""
    effect: Effect | None
    """None for a tool that only talks to the person or the caller, and passes in every mode."""
    run: Callable[[Arguments, Answer | None], Awaitable[Output]] | None = None
    """None for a tool that the engine runs."""
    description: str = ""
    schema: Mapping[str, Any] = field(default_factory=dict)
    validate: Callable[[Arguments], object] = lambda arguments: None
    """Raises `ToolError`, so that nobody is asked about a call that could only fail.

    A method's also returns the arguments as the method would get them."""
    question: Callable[[Arguments], Question] | None = None
    label: Wording | None = None
    preview: Wording | None = None
    result_line: Callable[[str], str] | None = None
    is_untrusted: bool = False
    """Whether its result is text that a stranger may have written."""
    server: str | None = None
    """The outside MCP server that offers it, if one does."""
    unprefixed: str | None = None
    """For one that was given a delegate's prefix, the name that it has in any other agent."""

    @property
    def is_run_by_engine(self) -> bool:
        return self.run is None

    @property
    def is_builtin(self) -> bool:
        """Whether it is Bash or one of the engine's own, whose names have no server."""
        return self.name == short_name(self.name)

    def is_limited_by(self, globs: tuple[str, ...]) -> bool:
        """Whether a limit on these names covers it. A delegate's prefix escapes none."""
        return is_named(self.name, globs) or is_named(self.unprefixed or self.name, globs)

    def label_for(self, arguments: Arguments) -> str:
        """One line that describes a call: the tool's label, or else `name(key=value, ...)`."""
        pairs = []
        for key, value in arguments.items():
            pairs.append(f"{key}={json.dumps(value, ensure_ascii=False)}")
        fallback = f"{short_name(self.name)}({', '.join(pairs)})"
        return one_line(self._render(self.label, arguments) or fallback)

    def preview_for(self, arguments: Arguments) -> str:
        """What to show above the arguments when a person is asked to approve a call."""
        return self._render(self.preview, arguments)

    def summary_of(self, output: Output) -> str:
        """One line that describes a result: the tool's `result_line`, a line count or the text."""
        if self.result_line and not output.is_error:
            with suppress(Exception):
                return one_line(self.result_line(output.text))
        lines = output.text.strip().splitlines()
        if len(lines) > 1 and not output.is_error:
            return _("{count} lines", count=len(lines))
        return one_line(output.text)

    def _render(self, wording: Wording | None, arguments: Arguments) -> str:
        """Fill in a label or preview from the arguments and their defaults. Empty on failure."""
        values = {}
        for name, schema in self.schema.get("properties", {}).items():
            if isinstance(schema, dict) and "default" in schema:
                values[name] = schema["default"]
        values.update(arguments)
        # The arguments are the model's and unchecked. A label is not worth failing a call for.
        with suppress(Exception):
            if isinstance(wording, str):
                return wording.format_map(values)
            if wording:
                text = wording(values)
                # str() would turn a `Phrase` into plain text that cannot be translated.
                return text if isinstance(text, str) else str(text)
        return ""


def one_line(text: str) -> str:
    """Collapse whitespace and shorten to one line. A `Phrase` stays translatable."""
    if isinstance(text, Phrase):
        values = {name: one_line(str(value)) for name, value in text.values.items()}
        return Phrase(text.template, **values)
    start = text[: _LINE_LENGTH * 4]
    line = " ".join(start.split())
    if len(line) <= _LINE_LENGTH:
        return line
    return f"{line[: _LINE_LENGTH - 1]}…"


def tools_named(name: str, tools: Mapping[str, Tool]) -> list[Tool]:
    """The tools with this full or short name. Two servers may share a short one."""
    return [tool for tool in tools.values() if name in (tool.name, short_name(tool.name))]


def tools_meant(name: str, tools: Mapping[str, Tool], granted: Container[str]) -> list[Tool]:
    """The tools with this name that a caller has been granted, or else all with this name."""
    found = tools_named(name, tools)
    return [tool for tool in found if tool.name in granted] or found
