"""Expanding the variables and shell commands in a skill's body.

Substituted text is never read again as a template or a command.
"""

import re
import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence

from agentkit.extensions.skills.quoting import outside_single_quotes, split_words

# A fenced block that opens with ```!, or !`command` at the start of a word.
_COMMAND = re.compile(
    r"^[ \t]*```![ \t]*\n(?P<block>(?s:.*?))\n[ \t]*```|(?<!\S)!`(?P<inline>[^`\n]+)`", re.MULTILINE
)


class Template:
    """Fills in the host's variables and, for a skill, its arguments."""

    def __init__(
        self, variables: Mapping[str, str], arguments: str | None = None, names: Sequence[str] = ()
    ) -> None:
        """Without `arguments`, their placeholders are plain text. `names` name them in order."""
        self._variables = variables
        self._arguments: dict[str, str] = {}
        self.has_placed_arguments = False
        pattern = r"\$\{(?P<braced>[\w.]+)\}|\$(?P<bare>CLAUDE_\w+)"
        if arguments is not None:
            self._arguments = _parse_arguments(arguments, names)
            longest_first = sorted(filter(None, [*names, "ARGUMENTS"]), key=len, reverse=True)
            named = "|".join(map(re.escape, longest_first))
            argument = rf"ARGUMENTS\[(?P<index>\d+)\]|(?P<name>\d+|{named})(?!\w)"
            pattern += rf"|(?P<escape>(?<!\\)\\)?\$(?:{argument})"
        self._placeholder = re.compile(pattern)

    def fill(self, text: str) -> str:
        """Replace each placeholder that has a value. One that has none may be a price."""
        return self._replace(text, lambda value: value)

    def as_script(self, command: str) -> str:
        """Pass values to a command as shell variables, which no quoting can turn into code."""
        assignments: list[str] = []

        def reference(value: str) -> str:
            name = f"skill_{len(assignments)}"
            assignments.append(f"{name}={shlex.quote(value)}; ")
            return f"${{{name}}}"

        script = self._replace(command, reference)
        if not assignments:
            return script
        return "".join(assignments) + outside_single_quotes(script, rb"\$\{skill_\d+\}")

    async def expand(self, body: str, run_shell: Callable[[str], Awaitable[str]]) -> str:
        """The body with its placeholders filled in, and each command replaced by its output."""
        parts = []
        position = 0
        for match in _COMMAND.finditer(body):
            parts.append(self.fill(body[position : match.start()]))
            parts.append(await run_shell(self.as_script(match["inline"] or match["block"])))
            position = match.end()
        parts.append(self.fill(body[position:]))
        return "".join(parts)

    def _replace(self, text: str, write: Callable[[str], str]) -> str:
        def replacement(match: re.Match[str]) -> str:
            groups = match.groupdict()
            if groups.get("escape"):
                return match[0][1:]
            variable = groups["braced"] or groups["bare"]
            if variable in self._variables:
                return write(self._variables[variable])
            name = variable or groups["index"] or groups["name"]
            is_shell_parameter = bool(variable) and name.isdecimal()  # As in `${1}`.
            if name not in self._arguments or is_shell_parameter:
                return match[0]
            self.has_placed_arguments = True
            return write(self._arguments[name])

        return self._placeholder.sub(replacement, text)


def has_commands(body: str) -> bool:
    return _COMMAND.search(body) is not None


def _parse_arguments(arguments: str, names: Sequence[str]) -> dict[str, str]:
    """The arguments by declared name, by position, and whole as ARGUMENTS."""
    words = split_words(arguments)
    values = dict.fromkeys(names, "")
    values.update(zip(names, words, strict=False))
    for position, word in enumerate(words):
        values[str(position)] = word
    values["ARGUMENTS"] = arguments
    return values
