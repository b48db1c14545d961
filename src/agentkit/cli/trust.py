"""agentkit trust"""

import sys
from typing import Annotated

from typer import Option

from agentkit.cli.options import ProjectDir, SessionOptions
from agentkit.i18n import _
from agentkit.project.config import trust as trusting
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.terminal.screen import Screen


def trust(
    project: ProjectDir = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the trust back.")] = False,
) -> None:
    """Accept this project's risky settings as they now stand. A change to one voids that."""
    workspace = Workspace.find(project)
    screen = Screen(sys.stdout, SessionOptions(project=project).look())
    if revoke:
        trusting.revoke(workspace)
        screen.say(_("Nothing in {project} is trusted now.", project=workspace.root))
    elif risky := Project.load(workspace).risky_settings():
        trusting.accept(risky, workspace)
        screen.say(_("Trusted in {project}:", project=workspace.root))
        screen.say(trusting.listing(risky))
    else:
        screen.say(_("Nothing in {project} needs trust.", project=workspace.root))
