"""Expanding the variables and shell commands in a skill's body.

Substituted text is never read again as a template or a command.
"""

import re
import shlex
from collections.abc import Awaitable, Callable, Mapping

from agentkit.extensions.skills.loading import Skill

_COMMAND = re.compile(r"!`([^`\n]+)`")
_VARIABLE = re.compile(r"\$ARGUMENTS\[(?P<index>\d+)\]|\$\{(?P<braced>\w+)\}|\$(?P<bare>\w+)")


async def expand(
    skill: Skill,
    arguments: str,
    variables: Mapping[str, str],
    run_shell: Callable[[str], Awaitable[str]],
) -> str:
    """The prompt for a skill, with its variables filled in and each !`command` run."""
    argument_values = _parse_arguments(skill, arguments)
    values = {
        **variables,
        "CLAUDE_SKILL_DIR": str(skill.path.parent),
        "CLAUDE_PLUGIN_ROOT": str(skill.root),
        **argument_values,
    }
    body = skill.document.body
    parts = []
    for index, part in enumerate(_COMMAND.split(body)):
        is_command = index % 2 == 1  # The split alternates between text and commands.
        if is_command:
            parts.append(await run_shell(_as_script(part, values)))
        else:
            parts.append(_substitute(part, values))
    if arguments and argument_values.keys().isdisjoint(_variables_in(body)):
        parts.append(f"\n\nARGUMENTS: {arguments}")
    return f"Follow the skill '{skill.name}', from {skill.path.parent}:\n\n{''.join(parts)}"


def _parse_arguments(skill: Skill, arguments: str) -> dict[str, str]:
    """The arguments as variables: by declared name, by position, and whole as ARGUMENTS."""
    try:
        words = shlex.split(arguments)
    except ValueError:  # An apostrophe, as in ordinary speech.
        words = arguments.split()
    names = _declared_names(skill)
    values = dict.fromkeys(names, "")
    values.update(zip(names, words, strict=False))
    for position, word in enumerate(words):
        values[str(position)] = word
    values["ARGUMENTS"] = arguments
    return values


def _declared_names(skill: Skill) -> list[str]:
    """The names that the front matter gives to the arguments."""
    declared = skill.document.fields.get("arguments") or []
    if isinstance(declared, list):
        return [str(name) for name in declared]
    return str(declared).split()


def _variable_name(match: re.Match[str]) -> str:
    return match["index"] or match["braced"] or match["bare"]


def _variables_in(text: str) -> list[str]:
    return [_variable_name(match) for match in _VARIABLE.finditer(text)]


def _substitute(text: str, values: Mapping[str, str]) -> str:
    """Replace each variable with its value.

    A missing `$ARGUMENTS[5]` becomes empty, but a missing `$5` stays as it is: it may be a price.
    """

    def value_of(match: re.Match[str]) -> str:
        name = _variable_name(match)
        if name in values:
            return values[name]
        if match["index"]:
            return ""
        return match[0]

    return _VARIABLE.sub(value_of, text)


def _as_script(command: str, values: Mapping[str, str]) -> str:
    """Pass values to a command as shell variables, which no quoting in it can turn into code."""
    assignments = ""
    references = {}
    for name in _variables_in(command):
        if name in values and name not in references:
            assignments += f"skill_{name}={shlex.quote(values[name])}; "
            references[name] = f"${{skill_{name}}}"
    return assignments + _substitute(command, references)
