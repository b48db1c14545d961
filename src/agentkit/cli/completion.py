"""What a shell offers on Tab. A broken project completes to nothing."""

import sys
from contextlib import redirect_stdout, suppress

from agentkit.errors import AgentkitError


def agent_names(incomplete: str) -> list[str]:
    from agentkit.project.files.workspace import Workspace
    from agentkit.project.setup import Project

    with suppress(AgentkitError), redirect_stdout(sys.stderr):
        names = Project.load(Workspace.find()).catalog.names
        return [name for name in names if name.startswith(incomplete) and name.isprintable()]
    return []


def run_ids(incomplete: str) -> list[str]:
    from agentkit.project.files.workspace import Workspace
    from agentkit.runs import folder

    ids = ["last", *folder.run_ids(Workspace.find())]
    return [id for id in ids if id.startswith(incomplete) and id.isprintable()][:50]
