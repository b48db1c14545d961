"""agentkit trust"""

import sys
import termios
from collections.abc import Callable
from typing import Annotated, TypeVar

from typer import Option

from agentkit.asking import YES, Answer, Question, interpret
from agentkit.cli.options import ProjectDir, SessionOptions
from agentkit.errors import UntrustedError
from agentkit.i18n import _
from agentkit.project import trust as trusting
from agentkit.project.setup import Project
from agentkit.project.workspace import Workspace
from agentkit.terminal.keyboard import open_terminal
from agentkit.terminal.screen import Screen
from agentkit.terminal.theme import Look

T = TypeVar("T")


def trust(
    project: ProjectDir = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Accept this project's risky settings as they now stand. A change to one voids that."""
    workspace, screen = (
        Workspace.find(project),
        Screen(sys.stdout, SessionOptions(project=project).look()),
    )
    if revoke:
        trusting.revoke(workspace)
        screen.say(_("Nothing in {project} is trusted now.", project=workspace.root))
    elif risky := Project.load(workspace).risky_settings():
        trusting.accept(risky, workspace)
        screen.say(_("Trusted in {project}:", project=workspace.root))
        screen.say(trusting.listing(risky))
    else:
        screen.say(_("Nothing in {project} needs trust.", project=workspace.root))


def retry_once_trusted(action: Callable[[], T], options: SessionOptions) -> T:
    """Do something, asking the person about any untrusted settings that stop it."""
    while True:
        try:
            return action()
        except UntrustedError as error:
            if not (error.settings and _is_accepted(error, options.look())):
                raise
            trusting.accept(error.settings, Workspace.find(options.project))


def _is_accepted(error: UntrustedError, look: Look) -> bool:
    terminal, screen = open_terminal(), Screen(sys.stderr, look)
    if terminal is None:
        return False
    question = Question(_("Trust them? Type yes or no."), kind="approval")
    with terminal:
        screen.say(_("This project asks for settings that can reach beyond it:"), "warning")
        screen.say(trusting.listing(error.settings))
        termios.tcflush(terminal, termios.TCIFLUSH)
        screen.say(question.title)
        return interpret(question, Answer(terminal.readline())).picked == (YES,)
