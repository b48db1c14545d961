"""Asking the person to trust the project's risky settings, when they stop a command."""

import sys
import termios
from collections.abc import Callable
from typing import TypeVar

from agentkit.asking import YES, Answer, Question, interpret
from agentkit.cli.options import SessionOptions
from agentkit.errors import UntrustedError
from agentkit.i18n import _
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.screen import Screen

T = TypeVar("T")


def retry_once_trusted(action: Callable[[], T], options: SessionOptions) -> T:
    """Do something, asking the person about any untrusted settings that stop it."""
    while True:
        try:
            return action()
        except UntrustedError as error:
            if not (error.settings and _ask_for_trust(error, options)):
                raise


def _ask_for_trust(error: UntrustedError, options: SessionOptions) -> bool:
    """Ask at the terminal whether to trust the settings, and record a yes."""
    from agentkit.project.config import trust
    from agentkit.project.files.workspace import Workspace

    terminal = open_terminal()
    screen = Screen(sys.stderr, options.look())
    if terminal is None:
        return False
    question = Question(_("Trust them? Type yes or no."), kind="approval")
    with terminal:
        screen.say(_("This project asks for settings that can reach beyond it:"), "warning")
        screen.say(trust.listing(error.settings))
        termios.tcflush(terminal, termios.TCIFLUSH)  # What was typed ahead is no answer.
        screen.say(question.title)
        answer = Answer(terminal.readline())
        if interpret(question, answer).picked != (YES,):
            return False
    trust.accept(error.settings, Workspace.find(options.project))
    return True
