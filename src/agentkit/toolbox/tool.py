"""A tool, whoever offers it."""

import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from agentkit.asking import Answer, Question
from agentkit.gates.policy import short_name
from agentkit.i18n import Phrase, _
from agentkit.spec.tools import Effect, Output, Wording

Arguments = Mapping[str, Any]

_LINE_LENGTH = 120


@dataclass(frozen=True)
class Tool:
    name: str
    """In full, as the model sees it."""
    effect: Effect | None
    """None for a tool that only talks to the person or the caller, and passes in every mode."""
    run: Callable[[Arguments, Answer | None], Awaitable[Output]] | None = None
    """None for a tool that the engine runs."""
    description: str = ""
    schema: Mapping[str, Any] = field(default_factory=dict)
    validate: Callable[[Arguments], object] = lambda arguments: None
    """Raises `ToolError`, so that nobody is asked about a call that could only fail."""
    question: Callable[[Arguments], Question] | None = None
    label: Wording | None = None
    preview: Wording | None = None
    result_line: Callable[[str], str] | None = None

    def label_for(self, arguments: Arguments) -> str:
        shown = ", ".join(
            f"{key}={json.dumps(v, ensure_ascii=False)}" for key, v in arguments.items()
        )
        return one_line(self._worded(self.label, arguments) or f"{short_name(self.name)}({shown})")

    def preview_for(self, arguments: Arguments) -> str:
        return self._worded(self.preview, arguments)

    def summary_of(self, output: Output) -> str:
        if self.result_line and not output.is_error:
            with suppress(Exception):
                return one_line(self.result_line(output.text))
        lines = output.text.strip().splitlines()
        if len(lines) > 1 and not output.is_error:
            return _("{count} lines", count=len(lines))
        return one_line(output.text)

    def _worded(self, wording: Wording | None, arguments: Arguments) -> str:
        fields = self.schema.get("properties", {})
        defaults = {
            k: f["default"] for k, f in fields.items() if isinstance(f, dict) and "default" in f
        }
        values = {**defaults, **arguments}
        # The arguments are the model's and unchecked. A label is not worth failing a call for.
        with suppress(Exception):
            if isinstance(wording, str):
                return wording.format_map(values)
            if wording:
                text = wording(values)
                return text if isinstance(text, str) else str(text)
        return ""


def one_line(text: str) -> str:
    if isinstance(text, Phrase):
        return Phrase(text.template, **{k: one_line(str(v)) for k, v in text.values.items()})
    words = " ".join(text[: _LINE_LENGTH * 4].split())
    return words if len(words) <= _LINE_LENGTH else f"{words[: _LINE_LENGTH - 1]}…"
