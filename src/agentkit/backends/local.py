"""This process's own agents and runs."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentkit.asking import Answer
from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.project.setup import Project
from agentkit.runs import Run, find_run, list_runs
from agentkit.runs.mailbox import Mailbox
from agentkit.session import Session

_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class LocalBackend:
    project: Path | None

    def open(self, agent: str | Path, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.open(agent, project=self.project, **options)

    def resume(self, run: str, **options: Any) -> AbstractAsyncContextManager[Session]:
        return Session.resume(run, project=self.project, **options)

    def runs(self) -> Iterator[Run]:
        return list_runs(self.project)

    def find(self, ref: str) -> Run:
        return find_run(ref, self.project)

    def hand_over(self, run: Run, answer: Answer) -> bool:
        """Whether the process that holds the run took the answer. If it let go, it never will."""
        run.post_answer(answer)
        mailbox, deadline = Mailbox(run.folder), time.monotonic() + _PATIENCE_SECONDS
        while mailbox.has_reply and run.is_open:
            if time.monotonic() > deadline:
                mailbox.withdraw_reply()
                raise UsageError(
                    _("The run {run} is open in another process. Answer it there.", run=run.id)
                )
            time.sleep(0.05)
        return not mailbox.has_reply

    def agents(self) -> dict[str, str]:
        """Each name, with a line that describes it."""
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.choices()

    def name_of(self, agent: str) -> str:
        with redirect_stdout(sys.stderr):
            return Project.load(Workspace.find(self.project)).catalog.find(agent).spec.name
