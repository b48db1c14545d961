"""Runs as other programs see them."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from agentkit.asking import Answer, Question
from agentkit.errors import UsageError
from agentkit.events import Status, Usage, to_dict
from agentkit.i18n import _
from agentkit.project.files.workspace import Workspace
from agentkit.runs import folder as folders
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.record import Record


@dataclass(frozen=True)
class Message:
    """One side's words in a conversation."""

    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run as it stood when it was read."""

    id: str
    folder: Path
    agent: str
    title: str
    status: Status | Literal["running"]
    error: str | None
    created: datetime
    updated: datetime
    usage: Usage
    question: Question | None

    @property
    def is_open(self) -> bool:
        """Whether a process holds the run right now."""
        return folders.is_held(self.folder)

    def conversation(self) -> list[Message]:
        """What the person and the agent said, oldest first."""
        return [
            Message("user" if entry["type"] == "prompt" else "assistant", entry["text"])
            for entry in self.transcript()
            if entry["type"] in ("prompt", "reply") and "subagent" not in entry
        ]

    def transcript(self) -> Iterator[dict[str, Any]]:
        """Everything that happened, as the entries of transcript.jsonl."""
        return read_lines(self.folder / TRANSCRIPT)

    def post_answer(self, answer: Answer) -> None:
        """Leave an answer to `question`, for the process that holds the run or next resumes it."""
        if self.question is None:
            raise UsageError(_("The run {run} has no open question.", run=self.id))
        Mailbox(self.folder).reply(self.question.id, answer)

    def delete(self) -> None:
        """Remove the run's folder, unless a process holds it."""
        lock = folders.hold(self.folder)
        try:
            (self.folder / "run.json").unlink()
            shutil.rmtree(self.folder)
        finally:
            lock.release()


def list_runs(project: str | Path | None = None) -> Iterator[Run]:
    """The project's runs, newest first, each read as it is reached. Damaged ones are left out."""
    workspace = Workspace.find(project)
    for id in folders.run_ids(workspace):
        with suppress(UsageError, FileNotFoundError):
            yield read_run(folders.runs_dir(workspace) / id)


def find_run(ref: str, project: str | Path | None = None) -> Run:
    """The run that an id, a unique prefix or `last` names."""
    return read_run(folders.locate(Workspace.find(project), ref))


def read_run(folder: Path) -> Run:
    record = Record.load(folder)
    if record.status == "running" and not folders.is_held(folder):
        record = Record.load(folder)  # It may have ended between the two looks.
        if record.status == "running":
            record.status = "interrupted"
    try:
        posted = Mailbox(folder).read()
    except UsageError as damage:
        posted, record.status, record.error = None, "failed", str(damage)
    return Run(
        id=folder.name,
        folder=folder,
        agent=record.agent,
        title=record.title,
        status=record.status,
        error=record.error,
        created=datetime.fromisoformat(record.created),
        updated=datetime.fromisoformat(record.updated),
        usage=record.usage,
        question=posted.question if posted else None,
    )


def waiting_runs(workspace: Workspace) -> Iterator[Run]:
    """The runs that have an open question, newest first."""
    for id in folders.ids_having("question.json", workspace):
        with suppress(UsageError, FileNotFoundError):
            yield read_run(folders.runs_dir(workspace) / id)


def describe_run(run: Run) -> dict[str, Any]:
    return {
        "run": run.id,
        "agent": run.agent,
        "status": run.status,
        "title": run.title,
        "created": run.created.isoformat(),
        "updated": run.updated.isoformat(),
        "usage": asdict(run.usage),
        "question": to_dict(run.question, with_type=False) if run.question else None,
        "error": run.error,
    }
