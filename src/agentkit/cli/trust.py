"""agentkit trust"""

import sys
from functools import partial
from typing import Annotated

from typer import Option

from agentkit.cli.options import Assignments, ProjectDir, SessionOptions
from agentkit.i18n import _
from agentkit.project.config import trust as trusting
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.layers import make_layer
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.terminal.screen import Screen


def trust(
    project: ProjectDir = None,
    revoke: Annotated[bool, Option("--revoke", help="Take the trust back.")] = False,
    assignments: Assignments = None,
) -> None:
    """Accept this project's risky settings as they now stand. A change to one voids that."""
    workspace = Workspace.find(project)
    screen = Screen(sys.stdout, SessionOptions(project=project).look())
    if revoke:
        trusting.revoke(workspace)
        screen.say(_("Nothing in {project} is trusted now.", project=workspace.root))
        return
    flags = [make_layer("flags", "The options given", parse_assignments(assignments or ()))]
    warn = partial(screen.say, role="warning")
    if risky := Project.load(workspace, flags).risky_settings(flags, warn):
        trusting.accept(risky, workspace)
        screen.say(_("Trusted in {project}:", project=workspace.root))
        screen.say(trusting.listing(risky))
    else:
        screen.say(_("Nothing in {project} needs trust.", project=workspace.root))
