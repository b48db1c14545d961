"""A server's prompts, which a person types as `/server:prompt arguments`."""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches

from mcp import types

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.spec.tools import Output
from agentkit.toolbox.mcp.connection import Connection
from agentkit.toolbox.mcp.content import output_of

# A value, with or without `name=`. Quotes count only round a whole one, so "don't" is a word.
_WORD = re.compile(
    r"""(?:(?P<name>[^\s="']+)=)?"""
    r"""(?:"(?P<double_quoted>[^"]*)"(?!\S)|'(?P<single_quoted>[^']*)'(?!\S)|(?P<bare>\S+))"""
)


@dataclass(frozen=True)
class ServerPrompt:
    """One prompt of a server, as a slash command."""

    name: str
    """The command's name, without its slash."""
    offered: types.Prompt
    connection: Connection

    @property
    def help(self) -> str:
        about = self.offered.description or self.offered.title or ""
        return " ".join(f"{_usage(self.offered)} {about}".split())

    async def expand(self, typed: str) -> Output:
        """Fetch the prompt's messages, as one. Raises `UsageError` if the arguments do not fit."""
        try:
            arguments = parse_arguments(typed, self.offered)
        except UsageError as mistake:
            usage = f"/{self.name} {_usage(self.offered)}".strip()
            raise UsageError(_("{why} Write: {usage}", why=mistake, usage=usage)) from None
        result = await self.connection.request(
            lambda client: client.get_prompt(self.offered.name, arguments)
        )
        is_dialogue = any(message.role != "user" for message in result.messages)
        blocks: list[types.ContentBlock] = []
        for message in result.messages:
            if is_dialogue:
                blocks.append(types.TextContent(text=f"[{message.role}]"))
            blocks.append(message.content)
        output = output_of(blocks)
        if not (output.text.strip() or output.images):
            raise UsageError(_("The server gave nothing for /{name}.", name=self.name))
        return replace(output, text=output.text.strip())


def parse_arguments(typed: str, prompt: types.Prompt) -> dict[str, str]:
    """Read `name=value` pairs, and give the other words to the other arguments, in order.

    The last of those takes all the words that are left.
    """
    declared = prompt.arguments or []
    names = [argument.name for argument in declared]
    values, loose = _split(typed, names)
    unfilled = [name for name in names if name not in values]
    if loose and not unfilled:
        raise UsageError(_("'{word}' is one argument too many.", word=loose[0][0]))
    for name in unfilled:
        if len(loose) > 1 and name == unfilled[-1]:
            values[name] = _rest(typed, loose)
        elif loose:
            word = loose.pop(0)
            # An `x=` that names no argument is part of the value.
            values[name] = word[0] if word["name"] else _value(word)
    for argument in declared:
        if argument.required and argument.name not in values:
            raise UsageError(_("The argument '{name}' is missing.", name=argument.name))
    return values


def _split(typed: str, names: list[str]) -> tuple[dict[str, str], list[re.Match[str]]]:
    """The values that were given by name, and the other words."""
    values = {}
    loose = []
    for word in _WORD.finditer(typed):
        name = word["name"]
        if name in values:
            raise UsageError(_("The argument '{name}' is given twice.", name=name))
        if name in names:
            values[name] = _value(word)
        elif name and get_close_matches(name.lower(), names, cutoff=0.75):
            raise UsageError(_("There is no argument '{name}'.", name=name))
        else:
            loose.append(word)
    return values, loose


def _value(word: re.Match[str]) -> str:
    return word["double_quoted"] or word["single_quoted"] or word["bare"] or ""


def _rest(typed: str, words: list[re.Match[str]]) -> str:
    """The words as they were typed, each with the space that came before it."""
    pieces = []
    for word in words:
        start = word.start()
        while start and typed[start - 1].isspace():
            start -= 1
        pieces.append(typed[start : word.end()])
    return "".join(pieces).strip()


def _usage(prompt: types.Prompt) -> str:
    parts = []
    for argument in prompt.arguments or ():
        parts.append(f"<{argument.name}>" if argument.required else f"[{argument.name}]")
    return " ".join(parts)
