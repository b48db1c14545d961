"""Runs as other programs see them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from agentkit.asking import Answer, Question, has_expired
from agentkit.errors import UsageError
from agentkit.events import Status, Usage, to_dict
from agentkit.project.files.workspace import Workspace
from agentkit.runs import folder as folders
from agentkit.runs import locks
from agentkit.runs.agent_view import AgentView
from agentkit.runs.answers import already_answered, not_open
from agentkit.runs.journal import TRANSCRIPT
from agentkit.runs.lines import read_lines
from agentkit.runs.mailbox import Mailbox
from agentkit.runs.record import Record

EXPIRED = "Its question expired unanswered."

_ROLES: dict[str, Literal["user", "assistant"]] = {"prompt": "user", "reply": "assistant"}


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
    """The question that it waits on. That is open, unless it has an `answer`."""
    answer: Answer | None = None
    """The answer to `question`, from when it is given until the run uses it."""
    owner: str | None = None
    """The name of the plugin's run source that owns it, where `agentkit.inbox` found it in one."""
    agent_file: str | None = None
    """For a markdown agent that was named by its path: that path, from the project."""
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The settings that it was given as flags, with its mode and model, less any secret."""
    forked_from: str | None = None
    """For a fork, the id of the run that it is a copy of."""

    @property
    def is_open(self) -> bool:
        """Whether a process holds the run right now."""
        return locks.is_held(self.folder)

    def conversation(self) -> list[Message]:
        """What the person and the agent said, oldest first."""
        messages = []
        for entry in self.transcript():
            if entry["type"] in _ROLES and "subagent" not in entry:
                messages.append(Message(_ROLES[entry["type"]], entry["text"]))
        return messages

    def transcript(self) -> Iterator[dict[str, Any]]:
        """Everything that happened, as the entries of transcript.jsonl."""
        return read_lines(self.folder / TRANSCRIPT)

    def diff(self, turn: int | None = None) -> str:
        """What the run has changed in its writable folders, as a patch with secrets masked.

        `turn` picks one of the turns that changed files, undone or not: 1 is the first, and -1 the
        latest. Lines that start with `#` come first, and name what is left out.
        """
        from agentkit.runs.undo.patch import patch_of

        return patch_of(self.folder, turn)

    def post_answer(self, answer: Answer) -> None:
        """Answer `question` in the run's folder. `agentkit.inbox.answer` reaches jobs too."""
        if self.question is None:
            raise not_open(self.id, None, self.transcript())
        Mailbox(self.folder, agent_of(self).scrub).answer(answer, self.question.id)

    def delete(self) -> None:
        """Remove the run's folder, unless a process holds it."""
        with locks.holding(self.folder):
            folders.remove(self.folder)


def list_runs(project: str | Path | None = None) -> Iterator[Run]:
    """The project's runs, newest first, each read as it is reached. Damaged ones are left out."""
    workspace = Workspace.find(project)
    yield from read_runs(workspace, folders.run_ids(workspace))


def find_run(ref: str, project: str | Path | None = None) -> Run:
    """The run that an id, a unique prefix or `last` names."""
    return read_run(folders.locate(Workspace.find(project), ref))


def read_runs(workspace: Workspace, ids: Iterable[str]) -> Iterator[Run]:
    """Those of the runs that can still be read."""
    for id in ids:
        with suppress(UsageError, FileNotFoundError):
            yield read_run(folders.runs_dir(workspace) / id)


def read_run(folder: Path) -> Run:
    record = _current_record(folder)
    try:
        posted = Mailbox(folder).read()
    except UsageError as damage:
        posted = None
        record.status = "failed"
        record.error = str(damage)
    run = Run(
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
        answer=posted.answer if posted else None,
        agent_file=record.agent_file,
        options=record.options,
        forked_from=record.forked_from,
    )
    return with_expiry(run)


def with_expiry(run: Run) -> Run:
    """The run as `refused`, if its question has expired. No process is there to record that."""
    if run.question is None or run.answer or not has_expired(run.question):
        return run
    if run.status == "running":
        return replace(run, question=None)
    return replace(run, question=None, status="refused", error=EXPIRED)


def open_question(run: Run, to: str | None) -> Question:
    """The question that an answer would be for. Raises `StaleQuestionError` if that is not open."""
    if run.question is None or to not in (None, run.question.id):
        raise not_open(run.id, to, run.transcript())
    if run.answer:
        raise already_answered(run.question, run.answer)
    return run.question


def project_of(run: Run) -> Path:
    return run.folder.parents[2]  # It is PROJECT/.agentkit/runs/ID.


def agent_of(run: Run, env: Mapping[str, str] | None = None) -> AgentView:
    return AgentView(Workspace.find(project_of(run), env), run.agent, run.agent_file, run.options)


def describe_run(run: Run) -> dict[str, Any]:
    """The run as `--output json` and the run API give it."""
    question = None
    if run.question:
        question = to_dict(run.question, with_type=False)
    return {
        "run": run.id,
        "agent": run.agent,
        "status": run.status,
        "title": run.title,
        "created": run.created.isoformat(),
        "updated": run.updated.isoformat(),
        "usage": asdict(run.usage),
        "question": question,
        "is_answered": run.answer is not None,
        "owner": run.owner,
        "forked_from": run.forked_from,
        "error": run.error,
    }


def _current_record(folder: Path) -> Record:
    """The record, as `interrupted` if it says `running` and its process has died."""
    record = Record.load(folder)
    if record.status == "running" and not locks.is_held(folder):
        record = Record.load(folder)  # It may have ended between the two looks.
        if record.status == "running":
            record.status = "interrupted"
    return record
