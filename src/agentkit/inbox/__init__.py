"""Every open question of a project, of runs and jobs alike, and the one way to answer them."""

from collections.abc import Callable
from pathlib import Path

from agentkit.asking import Answer
from agentkit.errors import AgentkitError
from agentkit.inbox.questions import Inbox
from agentkit.inbox.resuming import needs_resuming, resuming
from agentkit.project.files.workspace import Workspace
from agentkit.runs import Run
from agentkit.runs.history import RunHistory
from agentkit.runs.queues import JobInfo, RunQueue, ScheduleInfo
from agentkit.runs.reading import project_of
from agentkit.runs.sources import RunSource

__all__ = [
    "JobInfo",
    "RunHistory",
    "RunQueue",
    "RunSource",
    "ScheduleInfo",
    "answer",
    "find",
    "needs_resuming",
    "resuming",
    "waiting",
]


def waiting(
    project: str | Path | None = None, *, on_error: Callable[[AgentkitError], None] | None = None
) -> list[Run]:
    """The runs that have an open `question`, oldest question first.

    If a run source fails, such as a database that is down, its error is raised. With `on_error`
    it goes there instead, and the other sources' runs are still listed.
    """
    return Inbox(Workspace.find(project)).waiting(on_error)


def find(ref: str, project: str | Path | None = None) -> Run:
    """The run that an id, a unique prefix or `last` names, in whichever source has it."""
    return Inbox(Workspace.find(project)).find(ref)


def answer(
    run: str | Run,
    answer: Answer | str,
    *,
    to: str | None = None,
    project: str | Path | None = None,
) -> Run:
    """Record the answer to a run's open question, and return the run with that `answer`.

    A live run picks it up, and a job is queued again. A parked run uses it when it is resumed.

    Args:
        run: An id, a unique prefix, `last`, or a run from `waiting` or `find`.
        answer: An `Answer`, or its text.
        to: The id of the question that the person saw. For a `Run`, by default its `question`.
        project: The project's folder. By default it is found from the working directory.

    Raises:
        StaleQuestionError: That question is not open. If it was answered, this says how.
        UsageError: The answer does not fit the question, which stays open.
    """
    if isinstance(answer, str):
        answer = Answer(answer)
    if isinstance(run, str):
        return Inbox(Workspace.find(project)).answer(run, answer, to)
    if to is None and run.question:
        to = run.question.id
    return Inbox(Workspace.find(project or project_of(run))).answer(run.id, answer, to)
