"""This process's own agents and runs."""

import sys
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit import inbox
from agentkit.asking import Answer
from agentkit.project.files.workspace import Workspace
from agentkit.project.project import Project
from agentkit.runs import Run, find_run, list_runs
from agentkit.session import Session


@dataclass(frozen=True)
class LocalBackend:
    """Runs sessions in this process. `RemoteBackend` has the same methods."""

    project: Path | None

    def open(self, agent: str | Path, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.open(agent, project=self.project, **options)

    def resume(self, run: str, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.resume(run, project=self.project, **options)

    def runs(self) -> Iterator[Run]:
        return list_runs(self.project)

    def find(self, ref: str) -> Run:
        """A run that has a folder here."""
        return find_run(ref, self.project)

    def id_and_agent(self, ref: str) -> tuple[str, str]:
        run = self.find(ref)
        return run.id, run.agent

    def find_any(self, ref: str) -> Run:
        """A run as the inbox has it, which may be a job's."""
        return inbox.find(ref, self.project)

    def hand_over(self, run: Run, answer: Answer) -> bool:
        """Answer the run's question, and say whether another process will carry the run on."""
        answered = inbox.answer(run, answer)
        return not inbox.needs_resuming(answered)

    def resuming(self, run: Run) -> AbstractContextManager[None]:
        """Wraps carrying on a run that was not handed over."""
        return inbox.resuming(run)

    def agents(self) -> dict[str, str]:
        """Each name, with a line that describes it."""
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.choices()

    def name_of(self, agent: str) -> str:
        """The name of an agent that is given by name or by path."""
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.find(agent).spec.name
