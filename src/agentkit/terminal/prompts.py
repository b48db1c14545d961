"""The program's own questions, asked outside a session."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TextIO

import questionary
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.filters import Condition
from prompt_toolkit.input import create_input
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.lexers import DynamicLexer, Lexer, SimpleLexer
from prompt_toolkit.output.vt100 import Vt100_Output

from agentkit.i18n import _
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.theme import Look

Check = Callable[[str], str | None]
"""Returns what is wrong with an answer, or None to accept it."""

_STYLE = [
    ("qmark", "fg:ansicyan"),
    ("pointer", "fg:ansicyan"),
    ("highlighted", "fg:ansicyan"),
    ("answer", "fg:ansicyan nobold"),
    ("selected", "noreverse"),
    ("offered", "fg:ansibrightblack"),
]


class _Default:
    """A text prompt's default, which typing or pasting replaces.

    After any other key, such as an arrow or Backspace, it is ordinary text to edit.
    """

    def __init__(self) -> None:
        self._is_untouched = True
        self._offered = SimpleLexer("class:offered")
        self._answer = SimpleLexer("class:answer")
        self.bindings = KeyBindings()
        is_untouched = Condition(lambda: self._is_untouched)
        # `Any` gets only the keys that have no binding of their own.
        for key in (Keys.Any, Keys.BracketedPaste):
            self.bindings.add(key, filter=is_untouched)(self._replace)

    def touch(self, _sender: object) -> None:
        """Note that a key has been pressed."""
        self._is_untouched = False

    def lexer(self) -> Lexer:
        """The text's style: grey for as long as typing would replace it."""
        if self._is_untouched:
            return self._offered
        return self._answer

    def _replace(self, event: KeyPressEvent) -> None:
        event.current_buffer.text = ""
        event.current_buffer.insert_text(re.sub(r"\r\n?", "\n", event.data))


class Prompts:
    """Asks for text, passwords and choices. Ctrl+C raises `KeyboardInterrupt`."""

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
        """Prompts on the person's terminal, or None where there is no terminal."""
        terminal = open_terminal()
        if terminal is None:
            return None
        return cls(terminal, look)

    def text(
        self,
        question: str,
        default: str = "",
        check: Check = lambda text: None,
        suggestions: Sequence[str] = (),
    ) -> str:
        """Ask for a line of text, until `check` accepts it.

        Enter accepts `default`, typing replaces it, and Ctrl+U clears it. A menu shows those
        `suggestions` that contain what has been typed.
        """
        offered = _Default()
        completer = None
        if suggestions:
            completer = WordCompleter(
                list(suggestions), ignore_case=True, match_middle=True, sentence=True
            )
        prompt = questionary.text(
            self.look.words(question),
            default,
            self._validator(check),
            lexer=DynamicLexer(offered.lexer),
            key_bindings=offered.bindings,
            completer=completer,
            **self._common,
        )
        application = prompt.application
        application.key_processor.after_key_press += offered.touch
        if suggestions and not default:
            application.pre_run_callables.append(application.current_buffer.start_completion)
        return str(prompt.unsafe_ask()).strip()

    def password(self, question: str, check: Check) -> str:
        """Ask for text that is hidden as it is typed, until `check` accepts it."""
        prompt = questionary.password(
            self.look.words(question), validate=self._validator(check), **self._common
        )
        return str(prompt.unsafe_ask()).strip()

    def select(self, question: str, choices: Mapping[str, str], default: str | None = None) -> str:
        """Ask for one of `choices`, which maps values to labels, and return its value."""
        options = []
        for value, label in choices.items():
            options.append(questionary.Choice(self.look.words(label), value))
        if default not in choices:
            default = None
        prompt = questionary.select(
            self.look.words(question),
            options,
            default,
            pointer="›",
            instruction=" ",
            **self._common,
        )
        return str(prompt.unsafe_ask())

    def confirm(self, question: str, *, default: bool) -> bool:
        """Ask for a yes or a no."""
        # A list, because `questionary.confirm` takes only y and n, whatever the language.
        choices = {"yes": _("Yes"), "no": _("No")}
        answer = self.select(question, choices, "yes" if default else "no")
        return answer == "yes"

    def _validator(self, check: Check) -> Callable[[str], bool | str]:
        """Adapt a check to questionary, which expects True or an error message."""

        def validate(text: str) -> bool | str:
            problem = check(text.strip()) or ""
            message = self.look.words(problem)
            if message:
                return message
            return True

        return validate
