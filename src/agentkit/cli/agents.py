"""agentkit list"""

import json
import sys
from contextlib import redirect_stdout

from agentkit.cli.options import Listing, ProjectDir
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.spec.agent import description_of
from agentkit.terminal.screen import Screen


def list_agents(project: ProjectDir = None, output: Listing = "text") -> None:
    """List the installed agents, and the project's markdown ones."""
    workspace = Workspace.find(project)
    with redirect_stdout(sys.stderr):
        catalog = Project.load(workspace).catalog
    rows = []
    for entry in catalog.entries:
        source = entry.source.removeprefix(f"{workspace.root}/")
        rows.append([entry.spec.name, source, description_of(entry.spec)])
    rows.sort()
    if output == "json":
        keys = ("name", "source", "description")
        print(json.dumps([dict(zip(keys, row, strict=True)) for row in rows]))
    else:
        Screen(sys.stdout).table(["AGENT", "FROM", "DOES"], rows)
    for fault in catalog.faults:
        Screen(sys.stderr).say(str(fault), "warning")
