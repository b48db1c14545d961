"""What a shell offers on Tab. A broken project completes to nothing."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress

from agentkit.errors import AgentkitError

_MAX_RUN_IDS = 50


def agent_names(incomplete: str) -> list[str]:
    from agentkit.project.files.workspace import Workspace
    from agentkit.project.project import Project

    with suppress(AgentkitError), redirect_stdout(sys.stderr):
        names = Project.load(Workspace.find()).catalog.names
        return _matching(names, incomplete)
    return []


def run_ids(incomplete: str) -> list[str]:
    from agentkit.project.files.workspace import Workspace
    from agentkit.runs import folder

    ids = ["last", *folder.run_ids(Workspace.find())]
    return _matching(ids, incomplete)[:_MAX_RUN_IDS]


def _matching(words: Iterable[str], incomplete: str) -> list[str]:
    return [word for word in words if word.startswith(incomplete) and word.isprintable()]
