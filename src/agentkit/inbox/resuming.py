"""After an answer is recorded: whose job it is to carry the run on, and what if that fails."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentkit.asking import Answer
from agentkit.errors import AgentkitError, RunBusyError, StaleQuestionError, describe
from agentkit.i18n import _
from agentkit.runs import Run, locks
from agentkit.runs.answers import unused_answer_warning
from agentkit.runs.mailbox import Mailbox

# A live run looks for its answer five times a second, and one that is parking lets go in about one.
_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.05


def needs_resuming(run: Run) -> bool:
    """Whether the caller should resume a run that it has just answered, as nobody else will.

    If a process holds the run, this waits up to ten seconds for it to take the answer or let go.
    """
    if run.owner:
        return False
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        is_free = locks.can_be_held(run.folder)
        if not _has_unused_answer(run):
            return False
        if is_free:
            return True
        time.sleep(_POLL_SECONDS)
    return False


@contextmanager
def resuming(run: Run) -> Iterator[None]:
    """Wraps a front end's attempt to carry on a run that it has just answered.

    If another process got there first, that one uses the answer, and the error is dropped. If the
    run cannot be opened, the question is open again, so that the same command can be repeated.
    """
    try:
        yield
    except (RunBusyError, StaleQuestionError):
        pass
    except AgentkitError as error:
        if taken_back := _take_back(run):
            warning = unused_answer_warning(taken_back)
            error.args = (_("{error}\n{warning}", error=describe(error), warning=warning),)
        raise


def _take_back(run: Run) -> Answer | None:
    """Open the run's question again, and return the answer that it had."""
    mailbox = Mailbox(run.folder)
    with suppress(RunBusyError), locks.holding(run.folder):
        posted = mailbox.read()
        if posted and _has_unused_answer(run) and mailbox.reopen():
            return posted.answer
    return None


def _has_unused_answer(run: Run) -> bool:
    posted = Mailbox(run.folder).read()
    if posted is None or run.question is None:
        return False
    return posted.question.id == run.question.id and posted.answer is not None
