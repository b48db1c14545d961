"""Text that stays text, in a terminal and in a workflow's log.

GitHub's runner obeys a line that starts with `::` after any space, and `##[` anywhere in a line.
It does so on stderr too, and whichever format was asked for.
"""

import json
import re

from agentkit.extending import inert

# The runner's search may skip a character that has no width, so only ASCII counts as a gap.
_LINE_COMMAND = re.compile(r"^([^!-~\n]*:)(?=[^ -~\n]*:)", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(#[^ -~]*#(?:vso)?)(?=[^ -~]*\[)")


def for_log(text: str) -> str:
    """The text with control characters spelt out, and a space put into each command."""
    text = _LINE_COMMAND.sub(r"\1 ", inert(text))
    return _INLINE_COMMAND.sub(r"\1 ", text)


def json_for_log(document: object) -> str:
    """JSON in ASCII, with an escape in each command. A parser still gets the exact text."""
    return re.sub(r"#(?=(?:vso)?\[)", r"\\u0023", json.dumps(document, indent=2))
