"""The question that asks for a call, showing exactly what would run."""

import json
from collections.abc import Iterator
from difflib import unified_diff
from textwrap import indent

from agentkit.asking import Question
from agentkit.gates.paths import written_path
from agentkit.gates.policy import Call, short_name
from agentkit.i18n import _
from agentkit.project.secrets.scrub import Scrubber
from agentkit.spec.files import FileScope
from agentkit.toolbox.tool import Arguments, Tool

# Comparing is quadratic at worst. Past this, the whole new text is shown instead.
_MAX_DIFFED_LINES = 5000


def approval(
    call: Call, tool: Tool, files: FileScope, scrub: Scrubber, *, repeatable: bool
) -> Question:
    arguments = scrub.data(call.arguments)
    diff = ""
    if call.tool == "Edit":
        diff = _diff(arguments.pop("old_string"), arguments.pop("new_string"))
    elif call.tool == "Write" and (path := written_path(call, files)):
        old = scrub(path.read_text(encoding="utf-8", errors="replace")) if path.is_file() else ""
        diff = _diff(old, arguments.pop("content"))
    parts = tool.preview_for(arguments), "\n".join(_listed(arguments)), diff
    options = _("Yes"), _("No"), _("Yes for this run")
    return Question(
        _("Allow {tool}?", tool=short_name(call.tool)),
        "\n\n".join(filter(None, parts)),
        options if repeatable else options[:2],
        "approval",
    )


def _listed(arguments: Arguments) -> Iterator[str]:
    for key, value in arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
        # Indented, so that no line of a value can pass for another argument.
        name = key if key.isidentifier() else json.dumps(key)
        yield (
            f"{name}:\n{indent(text, '    ', lambda line: True)}"
            if "\n" in text
            else f"{name}: {text}"
        )


def _diff(old: str, new: str) -> str:
    before, after = (text.split("\n") if text else [] for text in (old, new))
    if max(len(before), len(after)) > _MAX_DIFFED_LINES:
        header = f"@@ -1,{len(before)} +1,{len(after)} @@"
        return "\n".join([header, *(f"+{line}" for line in after)])
    return "\n".join(list(unified_diff(before, after, lineterm=""))[2:])
