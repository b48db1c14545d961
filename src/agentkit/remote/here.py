"""This process's own agents and runs."""

import sys
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit.project.setup import Project
from agentkit.project.workspace import Workspace
from agentkit.runs import Run, find_run, list_runs
from agentkit.session import Session


@dataclass(frozen=True)
class Here:
    project: Path | None

    def open(self, agent: str | Path, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.open(agent, project=self.project, **options)

    def resume(self, run: str, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.resume(run, project=self.project, **options)

    def runs(self) -> Iterator[Run]:
        return list_runs(self.project)

    def find(self, ref: str) -> Run:
        return find_run(ref, self.project)

    def agents(self) -> dict[str, str]:
        """Each name, with a line that describes it."""
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.choices()

    def name_of(self, agent: str) -> str:
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.find(agent).spec.name
