"""Meeting a risky setting that the person has yet to accept."""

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
            if not (error.settings and _is_accepted(error, options)):
                raise


def _is_accepted(error: UntrustedError, options: SessionOptions) -> bool:
    from agentkit.project.config import trust
    from agentkit.project.files.workspace import Workspace

    terminal, screen = open_terminal(), Screen(sys.stderr, options.look())
    if terminal is None:
        return False
    question = Question(_("Trust them? Type yes or no."), kind="approval")
    with terminal:
        screen.say(_("This project asks for settings that can reach beyond it:"), "warning")
        screen.say(trust.listing(error.settings))
        termios.tcflush(terminal, termios.TCIFLUSH)
        screen.say(question.title)
        if interpret(question, Answer(terminal.readline())).picked != (YES,):
            return False
    trust.accept(error.settings, Workspace.find(options.project))
    return True
