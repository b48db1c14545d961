"""Filling a skill's body in. What is filled in is never read again as a template or a command."""

import re
import shlex
from collections.abc import Awaitable, Callable, Mapping

from agentkit.extensions.skills.loading import Skill

_COMMAND = re.compile(r"!`([^`\n]+)`")
_VARIABLE = re.compile(r"\$ARGUMENTS\[(\d+)\]|\$\{(\w+)\}|\$(\w+)")


async def expand(
    skill: Skill, arguments: str, places: Mapping[str, str], run: Callable[[str], Awaitable[str]]
) -> str:
    own = {"CLAUDE_SKILL_DIR": str(skill.path.parent), "CLAUDE_PLUGIN_ROOT": str(skill.root)}
    given = _arguments(skill, arguments)
    values, body = {**places, **own, **given}, skill.document.body
    parts = _COMMAND.split(body)
    for index, part in enumerate(parts):
        parts[index] = await run(_as_script(part, values)) if index % 2 else _filled(part, values)
    if arguments and given.keys().isdisjoint(map(_key, _VARIABLE.finditer(body))):
        parts.append(f"\n\nARGUMENTS: {arguments}")
    return f"Follow the skill '{skill.name}', from {skill.path.parent}:\n\n{''.join(parts)}"


def _arguments(skill: Skill, arguments: str) -> dict[str, str]:
    try:
        words = shlex.split(arguments)
    except ValueError:  # An apostrophe, as in ordinary speech.
        words = arguments.split()
    declared = skill.document.fields.get("arguments") or []
    names = (
        [str(name) for name in declared] if isinstance(declared, list) else str(declared).split()
    )
    named = dict.fromkeys(names, "") | dict(zip(names, words, strict=False))
    return {
        **named,
        **{str(index): word for index, word in enumerate(words)},
        "ARGUMENTS": arguments,
    }


def _key(match: re.Match[str]) -> str:
    return match[1] or match[2] or match[3]


def _filled(text: str, values: Mapping[str, str]) -> str:
    """`$5` stays as it is when there is no such argument: it may be a price."""
    return _VARIABLE.sub(lambda m: values.get(_key(m), "" if m[1] else m[0]), text)


def _as_script(command: str, values: Mapping[str, str]) -> str:
    """Values become the shell's variables, which no quoting in the command can turn into code."""
    used = [key for match in _VARIABLE.finditer(command) if (key := _key(match)) in values]
    assignments = "".join(
        f"skill_{key}={shlex.quote(values[key])}; " for key in dict.fromkeys(used)
    )
    return assignments + _filled(command, {key: f"${{skill_{key}}}" for key in used})
