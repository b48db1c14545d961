"""agentkit wizard"""

import sys
from contextlib import redirect_stdout

import typer

from agentkit.cli.check import show_inspection
from agentkit.cli.options import OptionalAgent, SessionOptions, with_options
from agentkit.onboarding.flow import set_up_project
from agentkit.project.files.workspace import Workspace
from agentkit.terminal.prompts import Prompts
from agentkit.terminal.screen import Screen


@with_options
def wizard(agent: OptionalAgent = None, *, options: SessionOptions) -> None:
    """Write agentkit.toml and set up credentials, and then check the result.

    What the flags set is saved and not asked. Without a terminal, nothing is asked.
    """
    workspace = Workspace.find(options.project)
    look = options.look()
    prompts = Prompts.open(look) if sys.stdin and sys.stdin.isatty() else None
    with redirect_stdout(sys.stderr):
        agent = set_up_project(
            workspace, agent, options.settings(), prompts, Screen(sys.stderr, look)
        )
    is_sound = show_inspection(workspace, agent, [], "text")
    raise typer.Exit(0 if is_sound else 1)
