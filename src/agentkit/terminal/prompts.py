"""Questions of the program's own, asked outside a session. Ctrl+C raises KeyboardInterrupt."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Self, TextIO

import questionary
from prompt_toolkit.input import create_input
from prompt_toolkit.output.vt100 import Vt100_Output

from agentkit.i18n import _
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.theme import Look

Check = Callable[[str], str | None]
"""Says what is wrong with an answer."""

_STYLE = [
    ("qmark", "fg:ansicyan"),
    ("pointer", "fg:ansicyan"),
    ("highlighted", "fg:ansicyan"),
    ("answer", "fg:ansicyan nobold"),
    ("selected", "noreverse"),
]


class Prompts:
    def __init__(self, terminal: TextIO, look: Look) -> None:
        self.look = look
        output = Vt100_Output.from_pty(sys.stderr)
        output.enable_cpr = False
        self._common: dict[str, Any] = {
            "input": create_input(terminal),
            "output": output,
            "style": questionary.Style(_STYLE),
        }

    @classmethod
    def open(cls, look: Look) -> Self | None:
        """None where there is no terminal."""
        terminal = open_terminal()
        return cls(terminal, look) if terminal else None

    def text(self, question: str, default: str = "", check: Check = lambda text: None) -> str:
        prompt = questionary.text(
            self.look.words(question), default, self._valid(check), **self._common
        )
        return str(prompt.unsafe_ask()).strip()

    def password(self, question: str, check: Check) -> str:
        prompt = questionary.password(
            self.look.words(question), validate=self._valid(check), **self._common
        )
        return str(prompt.unsafe_ask()).strip()

    def select(self, question: str, choices: Mapping[str, str], default: str | None = None) -> str:
        """`choices` holds each value with its label."""
        options = [
            questionary.Choice(self.look.words(label), value) for value, label in choices.items()
        ]
        prompt = questionary.select(
            self.look.words(question),
            options,
            default if default in choices else None,
            pointer="›",
            instruction=" ",
            **self._common,
        )
        return str(prompt.unsafe_ask())

    def confirm(self, question: str, *, default: bool) -> bool:
        # A list, because the library's own takes only y and n, whatever the language.
        return (
            self.select(question, {"yes": _("Yes"), "no": _("No")}, "yes" if default else "no")
            == "yes"
        )

    def _valid(self, check: Check) -> Callable[[str], bool | str]:
        return lambda text: self.look.words(check(text.strip()) or "") or True
