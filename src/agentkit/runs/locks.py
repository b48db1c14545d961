"""Holding a run, so that only one process works in it. The system lets go if that process dies.

These call `flock` themselves: the filelock library makes the lock's folder if it is missing, which
would bring back a run that is being deleted.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from agentkit.errors import RunBusyError
from agentkit.i18n import _

# Long enough to outlast another process that is only looking, or is on its way out.
_WAIT_SECONDS = 1.0
# Long enough for an idle holder to stop its engine and its MCP servers.
_LETTING_GO_SECONDS = 15.0
_POLL_SECONDS = 0.02
_IDLE_POLL_SECONDS = 0.2


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Hold the run. A holder that is idle is asked to let go, and any other is `RunBusyError`."""
    with _lock_file(folder / "lock") as descriptor:
        deadline = time.monotonic() + _WAIT_SECONDS
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if _ask_to_let_go(folder):
                deadline = time.monotonic() + _LETTING_GO_SECONDS
            if time.monotonic() > deadline:
                raise RunBusyError(
                    _(
                        "The run {run} is open in another process. Wait for it, or use --fork.",
                        run=folder.name,
                    )
                )
            time.sleep(_POLL_SECONDS)
        _idle_mark(folder).unlink(missing_ok=True)  # A killed holder leaves its mark.
        yield


@contextmanager
def changing_question(folder: Path) -> Iterator[None]:
    """Keep other processes from the run's question and answer, for the moment of one change."""
    with _lock_file(folder / "question.lock") as descriptor:
        deadline = time.monotonic() + _LETTING_GO_SECONDS
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise RunBusyError(f"A stopped process has locked the question of {folder.name}.")
            time.sleep(_POLL_SECONDS)
        yield


def is_held(folder: Path) -> bool:
    try:
        with (folder / "lock").open("rb") as file:
            # Shared, so that two processes that look at once do not see each other as holders.
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def can_be_held(folder: Path) -> bool:
    """Whether nobody holds the run, or its holder would let go if asked."""
    return _idle_mark(folder).exists() or not is_held(folder)


async def until_wanted(folder: Path) -> None:
    """For a holder: mark the run as idle, and return once another process asks for it."""
    import asyncio  # Slow to import, and a command that only lists runs has no other use for it.

    mark = _idle_mark(folder)
    try:
        with suppress(OSError):  # With no room for the mark, the holder lets go at once.
            mark.touch(mode=0o600)
        while mark.exists():  # noqa: ASYNC110 (it is another process that removes it)
            await asyncio.sleep(_IDLE_POLL_SECONDS)
    finally:
        mark.unlink(missing_ok=True)


def _ask_to_let_go(folder: Path) -> bool:
    """Remove the holder's idle mark, and say whether it had one."""
    try:
        _idle_mark(folder).unlink()
    except FileNotFoundError:
        return False
    return True


def _idle_mark(folder: Path) -> Path:
    return folder / "idle"


@contextmanager
def _lock_file(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    try:
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if a tool has forked.
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
