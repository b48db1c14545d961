"""agentkit new"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from agentkit.onboarding.scaffold import write_plugin
from agentkit.terminal.screen import Screen


def new(name: Annotated[str, Argument(help="The agent's name, such as shop.")]) -> None:
    """Write agentkit-NAME/: a plugin with a config field, a tool, a prompt and a passing test."""
    folder = write_plugin(name, Path())
    screen = Screen(sys.stdout)
    agent = folder.name.removeprefix("agentkit-")
    screen.say(f"Wrote {folder}/. Next:")
    for command in (
        f"pip install -e ./{folder} pytest",
        f"pytest {folder}",
        f"agentkit chat {agent}",
    ):
        screen.say(f"  {command}", "accent")
