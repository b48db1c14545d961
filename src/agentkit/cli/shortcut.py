"""A quicker way into `run` and `resume`, for their plainest command lines.

Typer loads pydantic to convert any value, which takes longer than a server's whole turn. These
flags need no converting. A line with anything else in it, or with a mistake, is left to typer.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import unwrap
from pkgutil import resolve_name
from typing import Any

_SWITCHES = {"--quiet": "quiet", "-q": "quiet", "--no-stdin": "no_stdin"}
_WITH_A_VALUE = {"--server": "server", "--output": "output", "-o": "output"}
_OUTPUTS = ("text", "json", "jsonl")


@dataclass(frozen=True)
class PlainLine:
    """A command line that needs no more than this module."""

    command: str
    arguments: Sequence[str]
    """The agent or the run, and the prompt if there is one."""
    options: Mapping[str, Any]

    def run(self) -> None:
        from agentkit.cli.options import PromptOptions

        command = unwrap(resolve_name(f"agentkit.cli.{self.command}:{self.command}"))
        command(*self.arguments, options=PromptOptions(**self.options))


def read_plain_line(args: Sequence[str], env: Mapping[str, str]) -> PlainLine | None:
    """What typer would make of the line, if it is a plain one."""
    words = iter(args)
    command = next(words, None)
    if command not in ("run", "resume"):
        return None
    arguments = []
    options: dict[str, Any] = {"server": env.get("AGENTKIT_SERVER") or None, "output": "text"}
    for word in words:
        flag, _equals, value = word.partition("=")
        if not word.startswith("-"):
            arguments.append(word)
        elif word in _SWITCHES:
            options[_SWITCHES[word]] = True
        elif word in _WITH_A_VALUE and (following := next(words, "")):
            options[_WITH_A_VALUE[word]] = following
        elif flag in _WITH_A_VALUE and flag.startswith("--") and value:
            options[_WITH_A_VALUE[flag]] = value
        else:
            return None
    if options["output"] in _OUTPUTS and len(arguments) in (1, 2):
        return PlainLine(command, arguments, options)
    return None
